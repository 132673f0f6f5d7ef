#!/bin/sh
# Runs a test command with stand-ins for cmake and ctest first on its PATH. They call the real
# programs, and tell ctest_report.cc what happens. ctest_runner.cc sets the variables.

run=${PATCHVET_REPORT%/*}
mark=$(printf '\036')

say() { printf '%s%s\n' "$mark" "$*" >>"$PATCHVET_REPORT"; }

# send KIND FILE [NAME]
send() {
  [ -f "$2" ] || return 0
  { printf '%sbegin %s %s\n' "$mark" "$1" "$3" && cat "$2" && printf '\n%send\n' "$mark"; } >>"$PATCHVET_REPORT"
}

start() {
  # Objects depend on nothing that the build tool cannot see, but copied data and the cache do.
  if [ -f "$PATCHVET_BUILD/.kept" ] && { [ -n "$PATCHVET_RENEW" ] || [ -s "$PATCHVET_BUILD/.kept" ]; }; then
    (cd "$PATCHVET_BUILD" && find . -path ./_deps -prune -o ! -type d ! -name '*.o' ! -name '*.o.d' \
      ! -name '.ninja_*' -exec rm -f {} +)
  fi
  mkdir "$run/bin" && : >"$run/started" || exit 126
  for tool in cmake ctest; do
    printf '#!/bin/sh\nexec /bin/sh "%s" %s "$@"\n' "$0" "$tool" >"$run/bin/$tool"
    chmod +x "$run/bin/$tool"
  done
  # Line tables give places to link errors and stacks.
  export CFLAGS="-g1 $CFLAGS" CXXFLAGS="-g1 $CXXFLAGS" PATCHVET_SCRIPT="$0"
  PATH=$run/bin:$PATH exec "$@"
}

configure() {
  cmake "$@" >"$run/log" 2>&1
  status=$?
  cat "$run/log"
  [ $status = 0 ] || send configure "$run/log"
  return $status
}

# Goes on after errors, so that the tests of the other targets still run.
build() {
  folder=$2
  keep_going=
  [ -f "$folder/Makefile" ] && keep_going=-k
  [ -f "$folder/build.ninja" ] && keep_going=-k0
  case " $* " in *" -- "*) ;; *) [ -z "$keep_going" ] || set -- "$@" -- ;; esac
  [ -z "$keep_going" ] || set -- "$@" "$keep_going"

  cmake "$@" >"$run/log" 2>&1
  status=$?
  cat "$run/log"
  [ $status = 0 ] && return
  send build "$run/log" "$(cd "$folder" 2>/dev/null && pwd)"
  [ -n "$keep_going" ] || return $status

  # A program from before this run must not stand in for one that no longer builds.
  find "$folder" -name CMakeFiles -prune -o -type f \( -perm -u+x -o -name '*.so*' \) \
    ! -newer "$run/started" -exec /bin/sh "$0" remove-linked {} + >"$run/removed"
  [ ! -s "$run/removed" ] || cmake "$@" >/dev/null 2>&1
  return 0
}

remove_linked() {
  for file; do
    if [ "$(head -c 4 "$file" | tr -d '\0\177')" = ELF ]; then rm -f "$file" && echo "$file"; fi
  done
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

  rm -rf "$run/gtest" "$run/junit.xml"
  {
    [ ! -f "$run/trace.so" ] || export LD_PRELOAD="$run/trace.so${LD_PRELOAD:+:$LD_PRELOAD}"
    export ASAN_OPTIONS="verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"
    GTEST_OUTPUT=xml:$run/gtest/ ctest "$@" -V --output-junit "$run/junit.xml" 2>&1
    echo $? >"$run/status"
  } | tee -a "$PATCHVET_REPORT"
  for file in "$run"/gtest/*.xml; do send gtest "$file" "${file##*/}"; done
  send junit "$run/junit.xml"
  say "ran"
  return "$(cat "$run/status")"
}

built_files() { (cd "$PATCHVET_BUILD" && find . -path ./Testing -prune -o "$@" -print | sort); }

# What the base's tests write must not reach a later run.
forget_tests() {
  built_files >"$run/after"
  comm -13 "$run/before" "$run/after" | while read -r path; do rm -rf "${PATCHVET_BUILD:?}/$path"; done
  rm -rf "$PATCHVET_BUILD/Testing"
  { comm -23 "$run/before" "$run/after" && built_files -type f -newer "$run/before"; } >"$run/altered"
  mv "$run/altered" "$PATCHVET_BUILD/.kept"
}

# The base's is kept among its products, under a name that renewing them spares.
provide_tracer() {
  kept=$PATCHVET_BUILD/.tracer.o
  if [ -f "$kept" ]; then cp "$kept" "$run/trace.so" && return; fi
  cc -shared -fPIC -o "$run/trace.so" "${0%/*}/patchvet_trace.c" -ldl -lrt 2>/dev/null || return
  [ -z "$PATCHVET_KEEP" ] || cat "$run/trace.so" >"$kept"
}

test_all() {
  # These would print a test's output without its number, or nothing at all.
  unset CTEST_OUTPUT_ON_FAILURE CTEST_PROGRESS_OUTPUT
  for argument; do
    shift
    case $argument in --output-on-failure | --progress | -Q | --quiet | -VV) ;; *) set -- "$@" "$argument" ;; esac
  done
  [ -f "$run/trace.so" ] || provide_tracer
  # The pause outlasts a tick of the clock that files are stamped with.
  [ -z "$PATCHVET_KEEP" ] || { built_files >"$run/before" && sleep 0.02; }

  status=0
  if [ -f "$run/whole" ] || [ ! -f "$run/partly" ]; then
    (run_tests "$run/whole" "$@") || status=$?
  fi
  if [ -f "$run/partly" ]; then
    (PATCHVET_FILTER=$(cat "$run/filter") && run_tests "$run/partly" "$@") || status=$?
  fi
  [ -z "$PATCHVET_KEEP" ] || forget_tests
  return $status
}

# stack EVENT COMMAND [FILE ADDRESS]... from patchvet_trace.c. One short line is one atomic write.
stack() {
  head="$1	$2"
  shift 2
  frames=$(while [ $# -ge 2 ]; do
    file=$1 addresses=
    while [ $# -ge 2 ] && [ "$1" = "$file" ]; do addresses="$addresses $2" && shift 2; done
    echo "$addresses" | tr ' ' '\n' | grep . | addr2line -Cfie "$file"
  done 2>/dev/null | awk 'NR % 2 { name = $0; next } !/^\/usr\/(include|lib)/ { printf "\t%.100s\t%s", name, $0 }')
  say "$(printf '%.4000s' "$head$frames")"
}

role=$1
shift
PATH=$(printf %s "$PATH" | sed "s,$run/bin:,,")
case "$role $*" in
  start*) start "$@" ;;
  stack*) stack "$@" ;;
  remove-linked*) remove_linked "$@" ;;
  "cmake --build "*) build "$@" ;;
  "cmake -"[EP]* | "cmake --install"* | c*" --version"*) exec "$role" "$@" ;;
  cmake*) configure "$@" ;;
  *) test_all "$@" ;;
esac
