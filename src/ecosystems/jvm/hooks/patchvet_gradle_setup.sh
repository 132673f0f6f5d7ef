#!/bin/sh
# Has Gradle download all that the tasks in the arguments will need, and runs no test. After each
# failure, patchvet_setup.gradle reads the log and does without what could not be had.

here=${0%/*}
home=${GRADLE_USER_HOME:?}
work=$(mktemp -d)
export PATCHVET_GRADLE_SETUP="$work"
mkdir -p "$home/init.d"
cp -f "$here/patchvet_setup.gradle" "$home/init.d"

gradle() { /bin/sh "$here/patchvet_gradle.sh" "$@"; }

# A base that does not compile is for the tests to report.
has_all() {
  grep -q '^Execution failed for task' "$work/log" &&
    ! grep -qE "Could not (resolve|download|GET|HEAD)|Execution failed for task ':(buildSrc|build-logic)" "$work/log"
}

export PATCHVET_GRADLE_DOWNLOAD=yes
until gradle --daemon patchvetFetch "$@" >"$work/log" 2>&1; do
  status=$?
  unset PATCHVET_GRADLE_DOWNLOAD
  if has_all; then break; fi
  if [ -e "$work/no-remedy" ] || [ -e "$work/failure" ]; then
    if [ -e "$work/no-remedy" ]; then mv "$work/no-remedy" "$work/log"; fi
    grep -vE '^(> Task |> Run with |> Get more help|\* Try:|Picked up |$)' "$work/log"
    exit "$status"
  fi
  mv "$work/log" "$work/failure"
done

unset PATCHVET_GRADLE_DOWNLOAD
gradle --stop >/dev/null 2>&1
# The layer outlasts changes to the source, so nothing that was built may stay.
while IFS= read -r folder; do rm -rf "$folder"; done <"$work/built"
rm -rf "$home/daemon" "$home/.tmp" "$home/workers"
