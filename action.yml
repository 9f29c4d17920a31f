name: pisess validate
description: Check the session files of the Pi coding agent, and annotate each fault
inputs:
  paths:
    description: Files and folders to check, one to a line
    default: .pi/sessions
  strict:
    description: Fail on warnings too
    default: "false"
  ignore:
    description: Rules or classes to leave out, with commas between them
    default: ""
runs:
  using: composite
  steps:
    - name: Build pisess
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/pisess"
    - name: Validate
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        STRICT: ${{ inputs.strict }}
        IGNORE: ${{ inputs.ignore }}
      run: |
        arguments=(--format github)
        if [[ $STRICT == true ]]; then arguments+=(--strict); fi
        if [[ -n $IGNORE ]]; then arguments+=(--ignore "$IGNORE"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<<"$PATHS"
        "$RUNNER_TEMP/pisess/bin/pisess" validate "${arguments[@]}"
