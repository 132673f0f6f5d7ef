#!/bin/sh
# Has Maven download all that the tests will need. The arguments go to Maven.

here=${0%/*}
work=$(mktemp -d)
left_out=${MAVEN_USER_HOME:?}/left-out
mkdir -p "$MAVEN_USER_HOME"
export MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Xss16m ${MAVEN_OPTS-}"
export PATCHVET_ORDERS="$work/orders" PATCHVET_ROOT="$work" PATCHVET_REPORT=/dev/null

# Surefire fetches the provider for a test framework only when it has test classes to run, so it
# is given all of them and a method that none has.
set -- "$@" -B --fail-at-end "${PATCHVET_MAVEN_PHASE:-test}" '-Dtest=*#noSuchMethod' \
  -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore=true \
  -Dmaven.javadoc.skip=true

# Runs Maven, and again without each plugin that fails and that no test needs.
fetch() {
  while :; do
    echo set-up >"$PATCHVET_ORDERS"
    if [ -s "$left_out" ]; then /bin/sh "$here/patchvet_maven.sh" "$@"; else "$@"; fi \
      >"$work/log" 2>&1 && return
    touch "$left_out"
    grep -E '^\[ERROR\] +(Failed to execute goal|Plugin|The plugin) ' "$work/log" |
      grep -oE ":(${PATCHVET_OPTIONAL_PLUGINS:?}):" | tr -d : | sort -u |
      grep -vxFf "$left_out" >"$work/more" || return
    cat "$work/more" >>"$left_out"
  done
}

# For a base that does not compile, or has no tests yet. Changes to tracked files are not kept.
use_stand_ins() {
  find . -name .patchvet -prune -o -type f \( -name '*.java' -o -name '*.kt' \) -exec rm {} +
  # shellcheck disable=SC2016
  find . \( -name .patchvet -o -name src \) -prune -o -name pom.xml -exec sh -c \
    'cd "${0%/*}" && mkdir -p src/test/java &&
     echo "public class StandInTest { }" >src/test/java/StandInTest.java' {} \;
}

ran_tests() { grep -q 'T E S T S\|^\[INFO\] Tests run:\|Using .* provider' "$work/log"; }

if fetch "$@" && ran_tests; then exit; fi
grep -E '^\[(ERROR|FATAL)\]' "$work/log" >"$work/errors"
ran_tests && in_part=yes
use_stand_ins
fetch "$@"
status=$?
find . -name StandInTest.java -delete
if [ "$status" = 0 ]; then exit; fi
# A module that cannot be built must not keep the others from being tested, unless the network is
# at fault, and a later try may do better.
if [ -n "${in_part-}" ] && ! grep -qiE 'status( code)?: (5|429)|timed out|connection reset' "$work/errors"; then
  exit 0
fi
if [ ! -s "$work/errors" ]; then tail -n 30 "$work/log"; fi
grep -vE '^\[ERROR\] *($|To see|Re-run|For more|\[Help|-> \[Help|After correcting|mvn <args>)' "$work/errors"
exit "$status"
