# shellcheck shell=sh disable=SC2154
# Part of patchvet_native.sh: starts one test program, in the place of patchvet_trace.c, and leaves
# the files that program_runs.cc reads.

# Prints "doctest", "catch" (up to version 2) or "catch3" if the program $1 takes the options of
# that framework. A `main` of the project's own may not pass them on.
framework_of() {
  case $(grep -aoE -m 1 'dt-list-test-cases|--list-test-names-only|Catch2 v|libCatch2' "$1") in
    *dt-list*) kind=doctest option=--dt-list-reporters ;;
    *names-only*) kind=catch option=--list-reporters ;;
    *Catch2*) kind=catch3 option=--list-reporters ;;
    *) return 1 ;;
  esac
  timeout 10 "$1" "$option" 2>/dev/null </dev/null |
    grep -qE '^(Available reporters|\[doctest\] listing all registered reporters)' && echo "$kind"
}

# Of the programs on its input, notes those that have cases for the tracer to launch.
find_frameworks() {
  while read -r program; do
    case $program in /usr/bin/* | /bin/*) continue ;; esac
    [ -f "$program" ] && [ -x "$program" ] && kind=$(cd "${program%/*}" && framework_of "$program") &&
      echo "$kind $program"
  done >"$run/frameworks"
}

# False if the arguments ask for a report of their own, or for the one case that the test stands for.
wants_cases() {
  for argument; do
    case $argument in
      -r* | --reporter* | -o* | --out* | -l* | --list* | -h | --help | --dt-[rol]* | -dt-[rol]*) return 1 ;;
    esac
  done
  case ${1-} in
    '' | \[* | \~* | *[!\\]\** | \**) return 0 ;;
    --test-case=* | -tc=* | [!-]*) return 1 ;;
  esac
}

# True if the tracer's process was started by a line of a makefile, and not by a script.
is_in_recipe() {
  pid=$PPID
  while :; do
    case $(tr '\0' '\n' <"/proc/$pid/cmdline" | sed '1s,.*/,,' | head -n 2 | tr '\n' ' ') in
      "make "* | "gmake "*) return 0 ;;
      *"sh -"* | "timeout "* | "time "*) pid=$(sed -n 's/^PPid:\s*//p' "/proc/$pid/status") ;;
      *) return 1 ;;
    esac
  done
} 2>/dev/null

# The first caller for each program runs its canary tests.
try_canaries() {
  [ -n "$PATCHVET_CANARIES" ] && mkdir "$run/canary-$(stat -c %i "$program")" 2>/dev/null || return 0
  case $kind in
    doctest) set -- '--dt-test-case=patchvet canary *' --dt-no-skip --dt-reporters=xml "--dt-out=$record.canary" ;;
    *) set -- 'patchvet canary *' -r xml -o "$record.canary" ;;
  esac
  PATCHVET_CANARY=1 timeout 10 "$program" "$@" >/dev/null 2>&1 </dev/null
}

# The names of the cases, for those that a crash keeps from running.
list_framework_cases() {
  case $kind in
    doctest) timeout 10 "$program" "$@" --dt-list-test-cases | sed '1,/^=====/d; /^=====/,$d' ;;
    catch) timeout 10 "$program" "$@" --list-test-names-only ;;
    catch3) timeout 10 "$program" "$@" --list-tests --verbosity quiet ;;
  esac >"$record.list" 2>/dev/null </dev/null
}

traced() { LD_PRELOAD=$PATCHVET_PRELOAD PATCHVET_COMMAND=$command exec "$program" "$@"; }

launch() {
  program=$1 command=$PATCHVET_COMMAND record=$PATCHVET_RECORDS/$(printf %08d $$)
  shift
  unset PATCHVET_COMMAND
  if [ -n "$PATCHVET_FOLLOW" ]; then
    is_in_recipe || traced "$@"
    kind=$(framework_of "$program")
  else
    while read -r kind known; do [ "$known" != "$program" ] || break; done <"$run/frameworks"
  fi
  printf %s "$command" >"$record.command"
  pwd >"$record.folder"
  [ -z "$kind" ] || try_canaries

  if [ -n "$kind" ] && wants_cases "$@"; then
    filter=$run/${kind%3}-filter
    if [ $# = 0 ] && [ -f "$filter" ]; then set -- "$(cat "$filter")"; fi
    case "$kind $*" in doctest* | *--order*) ;; *) set -- "$@" --order decl ;; esac
    list_framework_cases "$@"
    case $kind in
      doctest) set -- "$@" --dt-reporters=xml --dt-duration=true "--dt-out=$record.xml" ;;
      *) set -- "$@" -r xml -d yes -o "$record.xml" ;;
    esac
  fi
  [ -n "$PATCHVET_FOLLOW" ] || traced "$@"

  # Each stream goes on to where the recipe sends it.
  exec 4>&1
  { { (traced "$@" 2>&3 3>&- 4>&-); echo $? >"$record.status"; } |
    tee -a "$record.output" >&4; } 3>&1 | tee -a "$record.output" >&2
  exit "$(cat "$record.status")"
}
