# Judges each pull request with the action in ci/github. `patchvet init` writes both into a project.
# Set the repository's variable PATCHVET_WHEEL to the URL of a wheel that you have built.
name: Patchvet
on:
  pull_request:
  merge_group:
permissions:
  contents: read
jobs:
  patchvet:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/patchvet
        with:
          wheel: ${{ vars.PATCHVET_WHEEL }}
          folder: "."
          args: "--setup auto"
