#!/bin/sh
# Stands in for `cargo`. Its messages go to the report, and it starts the compiler, rustdoc and each
# test program through a script of ours. Settings, unlike variables, reach no cargo that a test runs.
shim=${0%/bin/cargo}
# shellcheck source=src/runners/shim.sh
. "$shim/shim.sh"
leave_path
cargo=$PATCHVET_TOOL
unset PATCHVET_TOOL

settings=$shim/settings.toml
found=
toolchain=
for word; do
  shift
  case $found:$word in
    :test)
      found=yes
      set -- "$@" test --message-format=json --no-fail-fast --config "$settings" \
        ${PATCHVET_IGNORE_RUST_VERSION:+--ignore-rust-version}
      ;;
    :+*) toolchain=$word && set -- "$@" "$word" ;;
    :-*) set -- "$@" "$word" ;;
    :*) found=other && set -- "$@" "$word" ;;
    yes:--no-fail-fast | yes:--message-format=*) ;; # Cargo refuses these twice.
    *) set -- "$@" "$word" ;;
  esac
done
if [ "$found" != yes ]; then exec "$cargo" "$@"; fi

# The wrapper for the workspace keeps what is built here apart from what a test's own cargo builds.
cat >"$settings" <<END
target.'cfg(all())'.runner = ['$shim/program.sh']
build.rustc-wrapper = '$shim/rustc.sh'
build.rustc-workspace-wrapper = '$shim/rustc.sh'
build.rustdoc = '$shim/rustdoc.sh'
END
unset RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER

# The project's own runner for this machine would win over ours, and only a variable beats that.
case $shim in
  *' '*) ;;
  *)
    PATCHVET_RUNNER=CARGO_TARGET_$(uname -m | tr '[:lower:]' '[:upper:]')_UNKNOWN_LINUX_GNU_RUNNER
    export PATCHVET_RUNNER "${PATCHVET_RUNNER?}=$shim/program.sh"
    ;;
esac
mkdir -p "$shim/broken" "$shim/compiled"
exec >"$shim/../report"
code=0
complaints=
call() {
  printf 'cargo %s\n' "$(pwd -P)"
  "$cargo" "$@"
  status=$?
  echo
  cat "$shim"/compiled/* 2>/dev/null && rm -f "$shim"/compiled/*
  if [ -f "$complaints" ]; then tail -n 40 "$complaints" | sed 's/^/complaint /'; fi
  printf '\nexit %s\n' "$status"
  if [ "$status" != 0 ]; then code=$status; fi
}
if [ ! -f "$shim/only-more" ]; then call "$@"; fi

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

# A further build that the change needs, in the folder $1. The command does not fail by it.
# shellcheck disable=SC2317,SC2329
also() (
  cd "$1" || exit
  if [ "$2" = unstable ]; then export PATCHVET_UNSTABLE=1; fi
  shift 2
  printf 'also cargo test%s\n' "${*:+ $*}"
  complaints=$shim/complaints
  # shellcheck disable=SC2094
  call ${toolchain:+"$toolchain"} test --message-format=json --no-fail-fast --config "$settings" \
    ${PATCHVET_IGNORE_RUST_VERSION:+--ignore-rust-version} "$@" 2>"$complaints"
)
if mv "$shim/more" "$shim/more.sh" 2>/dev/null; then
  # shellcheck source=/dev/null
  . "$shim/more.sh"
fi
exit "$code"
