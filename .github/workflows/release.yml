name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      NAME: pisess-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --path . --root "$NAME" --no-track
      - name: Try it, and add the manual
        run: |
          pisess=$NAME/bin/pisess
          "$pisess" validate fixtures/branched.jsonl
          "$pisess" man >"$NAME/pisess.1"
          mkdir "$NAME/completions"
          for shell in bash zsh fish powershell; do
            "$pisess" completions "$shell" >"$NAME/completions/pisess.$shell"
          done
          cp -r README.md CHANGELOG.md LICENSE docs "$NAME"
      - name: Pack it
        run: |
          mkdir dist
          if [[ $RUNNER_OS == Windows ]]; then 7z a "dist/$NAME.zip" "$NAME"; else tar czf "dist/$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum pisess-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" pisess-* SHA256SUMS --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
