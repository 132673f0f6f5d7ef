#!/bin/sh
# Stands in for `go`. The events of `go test` go to the report, between two lines of ours.
shim=${0%/bin/go}
# shellcheck source=src/runners/shim.sh
. "$shim/shim.sh"
leave_path
go=$PATCHVET_TOOL
unset PATCHVET_TOOL
if [ "$1" != test ]; then exec "$go" "$@"; fi
shift
if [ "$1" = -C ]; then
  cd "$2" || exit
  shift 2
fi
if [ -f "$shim/no-vet" ]; then set -- -vet=off "$@"; fi
exec >"$shim/../report" 2>&1
printf 'patchvet: go %s\n' "$(pwd -P)"
"$go" test -json -count=1 -exec "'$shim/package.sh'" "$@"
code=$?
printf '\npatchvet: exit %s\n' "$code"
exit "$code"
