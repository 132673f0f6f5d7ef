#!/bin/sh
# Cargo has this run each test program.
shim=${0%/*}
# shellcheck source=src/runners/shim.sh
. "$shim/shim.sh"
# shellcheck source=src/ecosystems/rust/shim/libtest.sh
. "$shim/libtest.sh"
program=$1
shift
name=${program##*/}
crate=${name%-*}

# Now, since a test may end the whole run.
cat "$shim"/compiled/* >&9 2>/dev/null && rm -f "$shim"/compiled/*

planted=
if [ -f "$shim/planted" ]; then
  { read -r planted && read -r file; } <"$shim/planted"
  rm -f "$PATCHVET_ROOT/$file"
  rmdir "$PATCHVET_ROOT/${file%/*}" 2>/dev/null
fi
unset PATCHVET_ROOT
if [ "$crate" = "$planted" ]; then
  if [ -e "$shim/broken/$name" ] || [ -f "$shim/stop" ]; then exit 0; fi
  # To print its stack would take a tenth of a second.
  export RUST_BACKTRACE=0
  within_limit TERM "$program" --logfile "$shim/planted.log" >/dev/null 2>&1 9>&-
  say "planted $? $(cat "$shim/planted.log" 2>/dev/null)"
  exit 0
fi

say "program $program"
if [ -e "$shim/broken/$name" ]; then
  say unbuilt
  exit 1
fi

# With `harness = false`, a program is one test, and takes none of libtest's options.
if ! grep -qF RUST_TEST_SHUFFLE_SEED "$program"; then
  if [ -f "$shim/names" ] && ! grep -qxF main "$shim/names"; then exit 0; fi
  say whole
  if [ -f "$shim/stop" ]; then exit 0; fi
  run "$program" "$@"
  finish "$crate"
fi

# Names of ours would widen a filter that the command has.
filtered=
option=
for word; do
  case $option:$word in
    --test-threads:* | *:--test-threads=*) threads=${word#*=} ;;
    --skip:* | --color:* | --format:* | *:-*) ;;
    *) filtered=yes ;;
  esac
  option=$word
done
if [ -f "$shim/names" ] && [ -z "$filtered" ]; then
  while IFS= read -r word; do set -- "$@" "$word"; done <"$shim/names"
fi
list "$program" --list --format=pretty "$@"
# A panic in another thread fails no test, and is only among what the test printed.
case " $* " in *" --show-output "*) ;; *) set -- --show-output "$@" ;; esac
run "$program" --logfile "$report" "$@"

# Of tests that run side by side, any may have ended the program. One by one, it shows which.
if [ "$code" != 124 ] && ! tail -n 3 "$printed" | grep -qa '^test result: '; then
  first=$code
  threads=1
  run env RUST_TEST_THREADS=1 "$program" --logfile "$report" "$@"
  code=$first
fi
finish "$crate"
