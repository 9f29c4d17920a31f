- id: pisess-validate
  name: pisess validate
  description: Check the session files of the Pi coding agent
  entry: pisess validate
  language: rust
  files: (^|/)sessions/.*\.jsonl$
  require_serial: true
