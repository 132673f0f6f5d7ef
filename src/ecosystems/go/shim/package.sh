#!/bin/sh
# `go test -exec` has this run each package's test program, in the package's folder. What it prints
# becomes events of that package.
shim=${0%/*}
# shellcheck source=src/runners/shim.sh
. "$shim/shim.sh"
program=$1
shift
folder=$(pwd -P)
# What each package is to do is in a tree of folders like the project's.
plan=$shim/packages${folder#"$PATCHVET_ROOT"}
unset PATCHVET_ROOT

# The command's own -v would switch off the marks that tell events from what the tests print.
case " $* " in
  *" -test.v=test2json "*)
    for word; do
      shift
      case $word in -test.v | -test.v=true | -test.v=false) ;; *) set -- "$@" "$word" ;; esac
    done
    ;;
esac

planted=
if [ -f "$plan/.planted" ]; then
  read -r planted <"$plan/.planted"
  rm -f "${planted}_test.go"
fi
if [ -f "$shim/narrow" ] && [ ! -f "$plan/.run" ]; then exit 0; fi
if [ -s "$plan/.run" ]; then
  case " $* " in
    *" -test.run="*) ;;
    *) set -- "-test.run=$(cat "$plan/.run")" "$@" ;;
  esac
fi
fail_fast=
if [ -f "$shim/fail-fast" ] && [ ! -f "$plan/.tolerated" ]; then
  fail_fast=yes
  set -- -test.failfast "$@"
fi

# The list comes from the go command's own table, so none of the project's code has a say in it.
printf 'patchvet: folder %s\n' "$folder"
printf 'patchvet: argument %s\n' "$@"
sed -n -e 's/^[[:space:]]*{"\([^"]*\)", _x*test\..*/patchvet: test \1/p' \
  -e 's/^[[:space:]]*_x*test\.TestMain(m).*/patchvet: main/p' "${program%/*}/_testmain.go"
if [ -f "$shim/stop" ]; then
  echo 'patchvet: left'
  exit 0
fi
echo 'patchvet: start'
within_limit QUIT "$program" "$@"
code=$?
if [ "$code" != 0 ] && [ -n "$fail_fast" ]; then : >"$shim/stop"; fi

# The planted test passed just now, so as not to fail the command. Alone and armed, it must fail.
# A TestMain may be too costly to run twice.
if [ "$code" = 0 ] && [ -n "$planted" ] && ! grep -q 'test\.TestMain(m)' "${program%/*}/_testmain.go"; then
  within_limit TERM env "$planted=1" "$program" -test.v "-test.run=$planted" >"$plan/.printed" 2>&1
  printf '\npatchvet: planted %s\n' "$?"
fi
printf '\npatchvet: exit %s\n' "$code"
exit "$code"
