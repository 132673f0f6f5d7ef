# Judges a pull request or a merge group against its base. Check out with `fetch-depth: 0` first.
name: Patchvet
description: Runs the tests in a sandbox, with and without the change, and annotates what breaks.
inputs:
  wheel:
    description: The URL or path of Patchvet's wheel.
    required: true
  since:
    description: The revision that the change goes onto. By default, the target branch.
    default: ""
  folder:
    description: The project's folder.
    default: .
  args:
    description: More flags for `patchvet verify`, with spaces between them.
    default: --setup auto
  review:
    description: Whether a change that needs review should `warn` or `fail`.
    default: warn
runs:
  using: composite
  steps:
    # It would run a fork's change with the repository's secrets and its shared cache.
    - if: github.event_name == 'pull_request_target'
      shell: bash
      run: |
        echo "::error::Run Patchvet on pull_request, not on pull_request_target."
        exit 2
    - name: Install Patchvet
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        WHEEL: ${{ inputs.wheel }}
      run: |
        python3 -m venv patchvet
        patchvet/bin/pip install --quiet --no-deps "${WHEEL:?set the input wheel}"
    # Ubuntu 24.04 refuses them. Without, the sandbox is a weaker and slower one.
    - name: Allow user namespaces
      if: runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --quiet --ignore kernel.apparmor_restrict_unprivileged_userns=0
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/patchvet-home
        key: patchvet-${{ runner.arch }}-${{ github.job }}-${{ github.sha }}
        restore-keys: patchvet-${{ runner.arch }}-${{ github.job }}-
    - name: Judge the change
      shell: bash
      env:
        PATCHVET_HOME: ${{ runner.temp }}/patchvet-home
        PATCHVET_CACHE_SIZE: 2GiB
        SINCE: ${{ inputs.since || github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
        FOLDER: ${{ inputs.folder }}
        ARGS: ${{ inputs.args }}
        REVIEW: ${{ inputs.review }}
      run: |
        patchvet="$RUNNER_TEMP/patchvet/bin/patchvet"
        read -ra args <<<"$ARGS"
        # The settings are the base's, which the project has reviewed.
        "$patchvet" trust --repo "$FOLDER" --since "$SINCE"
        status=0
        "$patchvet" verify --repo "$FOLDER" --since "$SINCE" --allow-empty --no-record \
          --format github --report "markdown=$GITHUB_STEP_SUMMARY" "${args[@]}" || status=$?
        if [ "$status" = 3 ] && [ "$REVIEW" = warn ]; then status=0; fi
        exit "$status"
