# docs/ci.md says how to set it up.
- id: samplecheck-diff
  name: samplecheck diff
  description: Predict how much of an AutoFDO profile a commit displaces, with no build.
  entry: samplecheck diff
  language: python
  pass_filenames: false
  # pre-commit would not run it for a commit that only deletes files.
  always_run: true
