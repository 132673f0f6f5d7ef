# shellcheck shell=sh
# What the scripts of a shimmed run share. They set $shim to their folder and then read this.

# Runs a program, and at the run's deadline sends it the signal $1. Gives 124 then.
within_limit() {
  signal=$1
  shift
  now=$(date +%s%N)
  read -r deadline <"${shim:?}/deadline"
  case $now in *[!0-9]*) now= ;; esac
  if [ ${#now} -lt 19 ] || ! command -v timeout >/dev/null; then
    "$@"
    return
  fi
  left=$((deadline - now / 1000000))
  if [ "$left" -le 0 ]; then left=1; fi
  timeout -k 1 -s "$signal" "$((left / 1000)).$(printf %03d $((left % 1000)))" "$@"
  status=$?
  if [ "$status" != 124 ] && [ "$status" != 137 ]; then return "$status"; fi
  if [ $(($(date +%s%N) / 1000000)) -ge "$deadline" ]; then
    : >"$shim/stop"
    return 124
  fi
  # A program may choose that status for itself.
  return $((status == 124 ? 125 : status))
}

# The tool's own children, such as tests that run it, must find the real one.
leave_path() {
  PATH=${PATH%%"$shim/bin:"*}${PATH#*"$shim/bin:"}
}
