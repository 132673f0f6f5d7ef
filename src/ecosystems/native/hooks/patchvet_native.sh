#!/bin/sh
# Runs a test command with stand-ins for its build tools first on the PATH. They call the real
# programs, and tell native_report.cc what happens. native_runner.cc sets the variables.

run=${PATCHVET_REPORT%/*}
mark=$(printf '\036')

say() { printf '%s%s\n' "$mark" "$*" >>"$PATCHVET_REPORT"; }

# send KIND FILE [NAME]
send() {
  [ -f "$2" ] || return 0
  { printf '%sbegin %s %s\n' "$mark" "$1" "$3" && cat "$2" && printf '\n%send\n' "$mark"; } >>"$PATCHVET_REPORT"
}

# The files keep their times, so a canary test is compiled only when its file is anyway.
plant_canaries() {
  number=0
  while read -r path; do
    file=$PATCHVET_ROOT/$path number=$((number + 1))
    { cat "$file" && printf '\n\n' && sed "s/NUMBER/$number/" "${0%/*}/patchvet_canary.inc"; } >"$file.new" &&
      touch -r "$file" "$file.new" && mv -f "$file.new" "$file"
  done <"$run/canaries"
}

# Whatever the build tool, a file that it takes in is read, and that moves its time of access.
forget_reads() {
  while read -r path; do
    # Configuring may have copied it, and then the copy is what is compiled.
    [ -n "$1" ] && [ -n "$(find "$1" -name "${path##*/}" | head -n 1)" ] && continue
    touch -c -a -d @0 "$PATCHVET_ROOT/$path"
  done <"$run/changed"
}

is_unread() { [ "$(stat -c %X "$1" 2>/dev/null)" = 0 ]; }

report_unread() {
  [ -s "$run/changed" ] || return 0
  # Some mounts do not keep those times.
  probe=$PATCHVET_RECORDS/probe
  echo >"$probe" && touch -a -d @0 "$probe" && read -r _ <"$probe"
  if is_unread "$probe"; then say untracked && return; fi
  while read -r path; do
    ! is_unread "$PATCHVET_ROOT/$path" || say "unread $path"
  done <"$run/changed"
}

start() {
  # Objects depend on nothing that the build tool cannot see, but copied data and the cache do.
  if [ -f "$PATCHVET_BUILD/.kept" ] && { [ -n "$PATCHVET_RENEW" ] || [ -s "$PATCHVET_BUILD/.kept" ]; }; then
    (cd "$PATCHVET_BUILD" && find . -path ./_deps -prune -o ! -type d ! -name '*.o' ! -name '*.o.d' \
      ! -name '.ninja_*' -exec rm -f {} +)
  fi
  mkdir -p "$run/bin" "$PATCHVET_RECORDS" && : >"$run/started" || exit 126
  for tool in $PATCHVET_TOOLS; do
    printf '#!/bin/sh\nexec /bin/sh "%s" %s "$@"\n' "$0" "$tool" >"$run/bin/$tool"
    chmod +x "$run/bin/$tool"
  done
  # Libtool's macros may be in another prefix than Automake's.
  if libtool=$(command -v libtoolize) && libtool=$(readlink -f "$libtool"); then
    export ACLOCAL_PATH="${ACLOCAL_PATH:+$ACLOCAL_PATH:}${libtool%/*/*}/share/aclocal:/usr/share/aclocal"
  fi
  plant_canaries
  forget_reads
  export PATCHVET_SCRIPT="$0"
  # Line tables give places to link errors and stacks. To make, these would replace its own flags.
  [ "$PATCHVET_TOOLS" = make ] || export CFLAGS="-g1 $CFLAGS" CXXFLAGS="-g1 $CXXFLAGS"
  PATH=$run/bin:$PATH "$@"
  status=$?
  report_unread
  return $status
}

# logged KIND FOLDER COMMAND...: sends the command's output if it fails.
logged() {
  kind=$1 place=$2
  shift 2
  "$@" >"$run/log" 2>&1
  status=$?
  cat "$run/log"
  [ $status = 0 ] || send "$kind" "$run/log" "$(cd "$place" 2>/dev/null && pwd)"
  return $status
}

# A program from before this run must not stand in for one that no longer builds. True if there
# were any in the folder $1.
remove_old_programs() {
  find "$1" \( -name CMakeFiles -o -name meson-private \) -prune -o -type f \
    \( -perm -u+x -o -name '*.so*' \) ! -newer "$run/started" \
    -exec /bin/sh "$0" remove-linked {} + >"$run/removed"
  [ -s "$run/removed" ]
}

remove_linked() {
  for file; do
    if [ "$(head -c 4 "$file" | tr -d '\0\177')" = ELF ]; then rm -f "$file" && echo "$file"; fi
  done
}

built_files() { (cd "$PATCHVET_BUILD" && find . -path ./Testing -prune -o -path ./meson-logs -prune -o "$@" -print | sort); }

before_tests() {
  # The base's tracer is kept among its products, under a name that renewing them spares.
  kept=$PATCHVET_BUILD/.tracer.o
  if [ ! -f "$run/trace.so" ] && ! cp "$kept" "$run/trace.so" 2>/dev/null; then
    cc -shared -fPIC -o "$run/trace.so" "${0%/*}/patchvet_trace.c" -ldl -lrt 2>/dev/null &&
      [ -n "$PATCHVET_KEEP" ] && cat "$run/trace.so" >"$kept"
  fi
  [ ! -f "$run/trace.so" ] || export PATCHVET_PRELOAD="$run/trace.so${LD_PRELOAD:+:$LD_PRELOAD}"
  export ASAN_OPTIONS="verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"
  # The pause outlasts a tick of the clock that files are stamped with.
  [ -z "$PATCHVET_KEEP" ] || { built_files >"$run/before" && sleep 0.02; }
}

# What the base's tests write must not reach a later run.
after_tests() {
  [ -n "$PATCHVET_KEEP" ] || return 0
  built_files >"$run/after"
  comm -13 "$run/before" "$run/after" | while read -r path; do rm -rf "${PATCHVET_BUILD:?}/$path"; done
  rm -rf "$PATCHVET_BUILD/Testing" "$PATCHVET_BUILD"/meson-logs/testlog*
  { comm -23 "$run/before" "$run/after" && built_files -type f -newer "$run/before"; } >"$run/altered"
  mv "$run/altered" "$PATCHVET_BUILD/.kept"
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

# Make knows of no tests, so the tracer follows all that it starts.
follow_make() {
  before_tests
  PATCHVET_FOLLOW=1 LD_PRELOAD=${PATCHVET_PRELOAD:-$LD_PRELOAD} exec make "$@"
}

# shellcheck source=src/ecosystems/native/hooks/patchvet_program.sh
. "${0%/*}/patchvet_program.sh"

role=$1
shift
[ "$role" = launch ] || PATH=$(printf %s "$PATH" | sed "s,$run/bin:,,")
case $role in
  start) start "$@" ;;
  stack) stack "$@" ;;
  launch) launch "$@" ;;
  remove-linked) remove_linked "$@" ;;
  make) follow_make "$@" ;;
  meson)
    # shellcheck source=src/ecosystems/native/hooks/patchvet_meson.sh
    . "${0%/*}/patchvet_meson.sh"
    ;;
  *)
    # shellcheck source=src/ecosystems/native/hooks/patchvet_ctest.sh
    . "${0%/*}/patchvet_ctest.sh"
    ;;
esac
