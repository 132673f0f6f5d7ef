# Both need `patchvet` on the PATH, and judge the uncommitted work against HEAD.
- id: patchvet-check
  name: patchvet check
  description: Runs the static gates on what the commit adds.
  entry: patchvet check --allow-empty
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: patchvet-verify
  name: patchvet verify
  description: Also runs the tests in a sandbox, and compares them with HEAD.
  entry: patchvet verify --allow-empty --fail-fast
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
