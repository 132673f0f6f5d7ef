# shellcheck shell=sh
# What program.sh and rustdoc.sh share. libtest writes results straight to the report, as its log
# file. All that is printed goes there too, but each line behind a word of ours.
report=${shim:?}/../report
printed=$shim/printed
threads=
exec 9>"$report"
unset "${PATCHVET_RUNNER:-PATCHVET_RUNNER}" PATCHVET_RUNNER

say() { printf '%s\n' "$*" >&9; }

pass_on() {
  say ''
  if [ "$(wc -c <"$printed")" -gt 8000000 ]; then
    { head -c 2000000 "$printed" && echo && tail -c 6000000 "$printed"; } >"$printed.part"
    mv "$printed.part" "$printed"
  fi
  sed "s/^/$1 /" "$printed" >&9
  say ''
}

# Runs a program, and sets $code.
run() {
  say "start ${threads:-${RUST_TEST_THREADS:-$(nproc)}}"
  within_limit TERM "$@" >"$printed" 2>&1 9>&-
  code=$?
  pass_on printed
  say "end $code"
}

# Has a program list its tests. Leaves unless there are some to run now.
list() {
  say listing
  within_limit TERM "$@" >"$printed" 2>&1 9>&-
  code=$?
  pass_on listed
  say "end $code"
  if [ "$code" != 0 ]; then exit "$code"; fi
  if [ -f "$shim/stop" ] || ! grep -qa ': test$' "$printed"; then exit 0; fi
}

# Leaves with $code. $1 names the target among those whose tests may fail.
finish() {
  if [ "$code" != 0 ] && [ -f "$shim/tolerated" ] && ! grep -qxF "$1" "$shim/tolerated"; then
    : >"$shim/stop"
  fi
  exit "$code"
}
