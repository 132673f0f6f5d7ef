#!/bin/sh
# Stands in for `cargo`. Its messages go to the report, and it starts the compiler, rustdoc and each
# test program through a script of ours. Settings, unlike variables, reach no cargo that a test runs.
shim=${0%/bin/cargo}
# shellcheck source=src/runners/shim.sh
. "$shim/shim.sh"
leave_path
cargo=$PATCHVET_TOOL
unset PATCHVET_TOOL

found=
for word; do
  shift
  case $found:$word in
    :test)
      found=yes
      set -- "$@" test --message-format=json --no-fail-fast \
        --config "target.'cfg(all())'.runner=['$shim/program.sh']" \
        --config "build.rustc-workspace-wrapper='$shim/rustc.sh'" \
        --config "build.rustdoc='$shim/rustdoc.sh'"
      ;;
    :[+-]*) set -- "$@" "$word" ;;
    :*) found=other && set -- "$@" "$word" ;;
    yes:--no-fail-fast | yes:--message-format=*) ;; # Cargo refuses these twice.
    *) set -- "$@" "$word" ;;
  esac
done
if [ "$found" != yes ]; then exec "$cargo" "$@"; fi

# The project's own runner for this machine would win over ours, and only a variable beats that.
case $shim in
  *' '*) ;;
  *)
    PATCHVET_RUNNER=CARGO_TARGET_$(uname -m | tr '[:lower:]' '[:upper:]')_UNKNOWN_LINUX_GNU_RUNNER
    export PATCHVET_RUNNER "${PATCHVET_RUNNER?}=$shim/program.sh"
    ;;
esac
mkdir -p "$shim/broken"
exec >"$shim/../report"
code=0
call() {
  printf 'cargo %s\n' "$(pwd -P)"
  "$cargo" "$@"
  status=$?
  printf '\nexit %s\n' "$status"
  if [ "$status" != 0 ]; then code=$status; fi
}
call "$@"

# Cargo takes --doc with no other target.
if [ -f "$shim/then-doctests" ]; then
  option=
  for word; do
    shift
    case $option:$word in --test:* | *:--test | *:--lib) ;; *) set -- "$@" "$word" ;; esac
    option=$word
  done
  call "$@" --doc
fi
exit "$code"
