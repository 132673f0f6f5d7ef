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
exec >"$shim/../report" 2>&1
variant=
call() {
  printf 'patchvet: go %s\n' "$(pwd -P)"
  if [ -n "$variant" ]; then printf 'patchvet: also %s\n' "$variant"; fi
  if [ -f "$shim/name-host" ]; then
    printf 'patchvet: host %s\n' "$("$go" env GOOS GOARCH CGO_ENABLED GOVERSION | tr '\n' ' ')"
    # shellcheck disable=SC2086
    printf 'patchvet: word %s\n' $GOFLAGS "$@"
  fi
  if [ -f "$shim/no-vet" ]; then set -- -vet=off "$@"; fi
  "$go" test -json -count=1 -exec "'$shim/package.sh'" "$@"
  code=$?
  printf '\npatchvet: exit %s\n' "$code"
}
call "$@"

# A further build that the change needs, in the folder $1 and with the variables $2. The command
# does not fail by it.
# shellcheck disable=SC2317,SC2329
also() (
  cd "$1" || exit
  variables=$2
  shift 2
  for variable in $variables; do export "${variable?}"; done
  variant="$variables go test $*"
  call "$@"
)
if mv "$shim/more" "$shim/more.sh" 2>/dev/null; then
  # shellcheck source=/dev/null
  . "$shim/more.sh"
fi
exit "$code"
