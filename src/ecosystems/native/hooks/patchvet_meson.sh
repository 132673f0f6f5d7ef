# shellcheck shell=sh disable=SC2154
# Part of patchvet_native.sh: the stand-in for meson.

# A kept build is configured again, since Meson may run commands that read or list the sources.
set_up() {
  [ ! -f "$PATCHVET_BUILD/meson-private/coredata.dat" ] || set -- "$@" --reconfigure
  logged meson . meson "$@" || return
  [ -z "$PATCHVET_BUILD" ] || forget_reads "$PATCHVET_BUILD"
}

# Goes on after errors, so that the tests of the other targets still run.
build() {
  set -- ninja -C "$folder" -k0 "-j$CMAKE_BUILD_PARALLEL_LEVEL" all
  ! grep -q '^build meson-test-prereq:' "$folder/build.ninja" || set -- "$@" meson-test-prereq
  logged build "$folder" "$@" || ! remove_old_programs "$folder" || "$@" >/dev/null 2>&1
}

# The first word of each test's command, and each test's name.
listed() { grep -oE "\"$1\": *\[? *\"[^\"]*" "$run/tests" | sed 's/.*"//' | sort -u; }

# Meson runs nothing if a test's program is missing. The report knows these by their status.
stand_in_for_unbuilt() {
  listed cmd | while read -r program; do
    case $program in "$(cd "$folder" && pwd)"/*) ;; *) continue ;; esac
    [ -e "$program" ] && continue
    printf '#!/bin/sh\necho patchvet: not built\nexit 1\n' >"$program" && chmod +x "$program" && echo "$program"
  done >"$run/unbuilt"
}

# Prints the names of the selected tests, or nothing unless it finds one for each line of the files.
pick() {
  listed name >"$run/names"
  cat "$run/whole" "$run/partly" 2>/dev/null | awk 'NR == FNR { names[$0] = 1; next }
    { text = substr($0, 2); found = 0
      for (name in names) if (/^=/ ? name == text : index(name, text)) found = picked[name] = 1
      if (!found) lost = 1 }
    END {
      for (name in picked) if (name ~ /[][*?:\\]|^-/) lost = 1
      if (!lost) for (name in picked) print name
    }' "$run/names" -
}

test_all() {
  build
  meson introspect --tests "$folder" >"$run/tests" || return
  stand_in_for_unbuilt
  send tests "$run/tests"
  pick >"$run/picked"
  while read -r name; do set -- "$@" "$name"; done <"$run/picked"
  ! grep -q :: "$run/names" || rm -f "$run"/*-filter
  listed cmd | find_frameworks
  before_tests

  # Meson writes its log at the end, so it is stopped before the sandbox would be.
  left=$((PATCHVET_DEADLINE - $(date +%s)))
  timeout --foreground "$((left > 0 ? left : 0)).5" env LD_PRELOAD="${PATCHVET_PRELOAD:-$LD_PRELOAD}" \
    meson "$@" --no-rebuild --logbase testlog-patchvet
  ended=$?
  for log in "$folder"/meson-logs/testlog-patchvet*.json; do send results "$log" $ended; done
  after_tests
  while read -r program; do rm -f "$program"; done <"$run/unbuilt"
  return $ended
}

folder=. previous=
for argument; do
  case $previous$argument in -C?*) folder=${argument#-C} ;; esac
  [ "$argument" = -C ] && previous=-C || previous=
done
case ${1-} in
  setup) set_up "$@" ;;
  test) test_all "$@" ;;
  # The stand-in for `test` builds too, and says what went wrong.
  compile) meson "$@" || true ;;
  *) exec meson "$@" ;;
esac
