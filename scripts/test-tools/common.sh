# shellcheck shell=bash
# For the scripts beside this file, each of which installs tools that some tests need.
set -euo pipefail

tools="${XDG_CACHE_HOME:-$HOME/.cache}/patchvet-build/tools"
mkdir -p "$tools"
exec 9>"$tools/lock"
flock 9

# ensure NAME INSTALLER ARGUMENT...: runs INSTALLER FOLDER ARGUMENT... unless $tools/NAME has them.
# The arguments are recorded last, so an interrupted install starts over.
ensure() {
  local home=$tools/$1 installer=$2
  shift 2
  [[ "$(cat "$home/installed" 2>/dev/null)" == "$*" ]] && return
  echo "Installing $*" >&2
  rm -rf "${home:?}"
  mkdir "$home"
  if "$installer" "$home" "$@" >&2; then
    echo "$*" >"$home/installed"
  else
    echo "Could not install $*. The tests that need it will skip, or fail in CI." >&2
  fi
}

# Programs are in FOLDER/env/bin.
from_conda() {
  micromamba create --quiet --yes --root-prefix "$1/mamba" --prefix "$1/env" \
    --override-channels --channel conda-forge "${@:2}" && rm -rf "${1:?}/mamba"
}

# Programs are in FOLDER/venv/bin.
into_virtualenv() {
  python3 -m venv "$1/venv" && "$1/venv/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# FOLDER is for PYTHONPATH.
from_pypi() {
  python3 -m pip install --quiet --disable-pip-version-check --no-compile --target "$@"
}

# Programs are in FOLDER/node_modules/.bin.
from_npm() {
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$@"
}
