# Judges each merge request. Include this file from .gitlab-ci.yml, and set the variable
# PATCHVET_WHEEL to the URL of a wheel that you have built. The image needs Python and git.
patchvet:
  image: python:3.12-bookworm
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  inherit:
    default: false
  variables:
    GIT_DEPTH: "0"
    PATCHVET_FOLDER: "."
    PATCHVET_ARGS: "--setup auto"
    PATCHVET_CACHE_SIZE: 2GiB
  # Each request has its own, so that none can change what another is judged with.
  cache:
    key: patchvet-$CI_MERGE_REQUEST_ID
    paths: [.patchvet-cache.tar]
    when: always
  script:
    - |
      work=$(mktemp -d)
      export PATCHVET_HOME="/tmp/patchvet-$CI_MERGE_REQUEST_ID"
      mkdir -p "$PATCHVET_HOME"
      if [ -f .patchvet-cache.tar ] && [ -z "$(git ls-files .patchvet-cache.tar)" ]; then
        tar --xattrs -xf .patchvet-cache.tar -C "$PATCHVET_HOME"
        rm .patchvet-cache.tar
      fi
      python3 -m venv "$work"
      "$work/bin/pip" install --quiet --no-deps "${PATCHVET_WHEEL:?}"
      since="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      # The settings are the base's, which the project has reviewed.
      "$work/bin/patchvet" trust --repo "$PATCHVET_FOLDER" --since "$since"
      status=0
      # shellcheck disable=SC2086
      "$work/bin/patchvet" verify --repo "$PATCHVET_FOLDER" --since "$since" --allow-empty \
        --no-record --report junit=patchvet.xml --report gitlab=patchvet.json \
        --report markdown=patchvet.md $PATCHVET_ARGS || status=$?
      tar --posix --xattrs -cf "$work/cache.tar" -C "$PATCHVET_HOME" . &&
        mv "$work/cache.tar" .patchvet-cache.tar
      exit "$status"
  # A change that needs review gives a warning.
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    expose_as: Patchvet
    paths: [patchvet.md]
    reports:
      junit: patchvet.xml
      codequality: patchvet.json
