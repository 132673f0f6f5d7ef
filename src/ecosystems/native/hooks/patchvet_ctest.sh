# shellcheck shell=sh disable=SC2154
# Part of patchvet_native.sh: the stand-ins for cmake and ctest.

configure() {
  [ -z "$PATCHVET_ADD_TESTS" ] || set -- "$@" "-DCMAKE_PROJECT_INCLUDE=${0%/*}/patchvet_add_tests.cmake"
  logged configure . cmake "$@" || return
  folder=. previous=
  for argument; do
    case $previous$argument in -B?*) folder=${argument#-B} ;; esac
    [ "$argument" = -B ] && previous=-B || previous=
  done
  # It also reads what it does not build, as for a version or for git's status.
  [ ! -f "$folder/CMakeCache.txt" ] || forget_reads "$folder"
}

# Goes on after errors, so that the tests of the other targets still run.
build() {
  folder=$2
  keep_going=
  [ -f "$folder/Makefile" ] && keep_going=-k
  [ -f "$folder/build.ninja" ] && keep_going=-k0
  case " $* " in *" -- "*) ;; *) [ -z "$keep_going" ] || set -- "$@" -- ;; esac
  [ -z "$keep_going" ] || set -- "$@" "$keep_going"

  logged build "$folder" cmake "$@" && return
  [ -n "$keep_going" ] || return 1
  ! remove_old_programs "$folder" || cmake "$@" >/dev/null 2>&1
  return 0
}

# Prints the numbers of the tests that the file $1 names, or nothing unless it finds all of them.
# A line "=NAME" is a whole name, and "~TEXT" is any part of one.
pick() {
  awk 'NR == FNR { if (/^=/) whole[substr($0, 2)] = 1; else part[substr($0, 2)] = 1; next }
    match($0, /^ *Test +#[0-9]+: /) {
      name = substr($0, RLENGTH + 1); sub(/ \(Disabled\)$/, "", name)
      wanted = name in whole; found[name] = 1
      for (text in part) if (index(name, text)) wanted = found[text] = 1
      if (wanted) numbers = numbers "," substr($2, 2) + 0
    }
    END {
      for (name in whole) if (!(name in found)) exit
      for (text in part) if (!(text in found)) exit
      print "0,0,0" numbers
    }' "$1" "$run/numbers"
}

# The cases of each GoogleTest program that a test's command names.
list_cases() {
  sed -n 's/^ *"\(\/.*\)",\{0,1\} *$/\1/p' "$run/tests" | sort -u | while read -r program; do
    if [ ! -f "$program" ] || [ ! -x "$program" ]; then continue; fi
    case $program in /usr/bin/* | /bin/*) continue ;; esac
    grep -q MakeAndRegisterTestInfo "$program" || continue
    rm -f "$run/cases.xml"
    (cd "${program%/*}" && GTEST_OUTPUT=xml:$run/cases.xml timeout 10 "$program" --gtest_list_tests) \
      >/dev/null 2>&1 </dev/null
    touch "$run/cases.xml"
    send cases "$run/cases.xml" "$program"
  done
}

# The programs that tests start directly, but for those whose output or failure CTest looks for.
plain_programs() {
  awk -F '"' '$2 == "command" { starts = 1; next }
    starts && NF > 1 { program = $2; all[program] = 1; starts = 0 }
    /"name" *: *"([A-Z]+_REGULAR_EXPRESSION|WILL_FAIL)"/ { watched[program] = 1 }
    END { for (program in all) if (!(program in watched)) print program }' "$run/tests"
}

# run_tests SELECTION ARGUMENT...
run_tests() {
  selection=$1
  shift
  ctest "$@" -N >"$run/numbers" 2>&1
  if [ -f "$selection" ] && pick "$selection" >"$run/picked" && [ -s "$run/picked" ]; then
    set -- "$@" -I "$run/picked"
    ctest "$@" -N >"$run/numbers" 2>&1
  else
    unset PATCHVET_FILTER
  fi
  [ -z "$PATCHVET_FILTER" ] || export GTEST_FILTER="$PATCHVET_FILTER"
  ctest "$@" --show-only=json-v1 >"$run/tests" 2>/dev/null
  send numbers "$run/numbers"
  send tests "$run/tests"
  list_cases
  plain_programs | find_frameworks
  # What looks like a case may then be part of a test's name.
  ! grep -q '#[0-9]*: .*::' "$run/numbers" || rm -f "$run"/*-filter

  rm -rf "$run/gtest" "$run/junit.xml"
  {
    LD_PRELOAD=${PATCHVET_PRELOAD:-$LD_PRELOAD} GTEST_OUTPUT=xml:$run/gtest/ \
      ctest "$@" -V --output-junit "$run/junit.xml" 2>&1
    echo $? >"$run/status"
  } | tee -a "$PATCHVET_REPORT"
  for file in "$run"/gtest/*.xml; do send gtest "$file" "${file##*/}"; done
  send junit "$run/junit.xml"
  say "ran"
  return "$(cat "$run/status")"
}

test_all() {
  # These would print a test's output without its number, or nothing at all.
  unset CTEST_OUTPUT_ON_FAILURE CTEST_PROGRESS_OUTPUT
  for argument; do
    shift
    case $argument in --output-on-failure | --progress | -Q | --quiet | -VV) ;; *) set -- "$@" "$argument" ;; esac
  done
  before_tests
  status=0
  if [ -f "$run/whole" ] || [ ! -f "$run/partly" ]; then
    (run_tests "$run/whole" "$@") || status=$?
  fi
  if [ -f "$run/partly" ]; then
    (PATCHVET_FILTER=$(cat "$run/filter") && run_tests "$run/partly" "$@") || status=$?
  fi
  after_tests
  return $status
}

case "$role $*" in
  "cmake --build "*) build "$@" ;;
  "cmake -"[EP]* | "cmake --install"* | c*" --version"*) exec "$role" "$@" ;;
  cmake*) configure "$@" ;;
  *) test_all "$@" ;;
esac
