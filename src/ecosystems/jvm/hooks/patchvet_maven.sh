#!/bin/sh
# Runs its arguments with the agent in every JVM.

run=${PATCHVET_ORDERS%/*}
# shellcheck source=src/ecosystems/jvm/hooks/patchvet_agent.sh
. "${0%/*}/patchvet_agent.sh"
if [ -f "$run/agent.jar" ]; then JAVA_TOOL_OPTIONS="-javaagent:$run/agent.jar $JAVA_TOOL_OPTIONS"; fi

# The plugins that the set-up or a remedy had to leave out.
for plugin in ${PATCHVET_LEAVE_OUT-} $(cat "${MAVEN_USER_HOME-/nowhere}/left-out" 2>/dev/null); do
  echo "without $plugin"
done >>"$PATCHVET_ORDERS"

# A wrapper cannot download its Maven offline. Nor may the tests use another one than the set-up.
if [ "${1##*/}" = mvnw ] && [ ! -d "${MAVEN_USER_HOME:-$HOME/.m2}/wrapper/dists" ] &&
  command -v mvn >/dev/null; then
  shift
  set -- mvn "$@"
fi

# Maven's JVM is short-lived, so it starts faster without the optimising compiler. Its frames are
# then larger, and javac needs more stack. The tests' JVM keeps its defaults.
MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Xss16m $MAVEN_OPTS"
# Without namespaces, the host's settings can be seen but not read, which Maven takes for an error.
for settings in /etc/maven/settings.xml /usr/share/maven/conf/settings.xml; do
  if [ -e "$settings" ] && ! head -c 1 "$settings" >/dev/null 2>&1; then
    mkdir -p "$run/conf/logging"
    cp "${settings%/*}"/logging/* "$run/conf/logging" 2>/dev/null
    MAVEN_OPTS="-Dmaven.conf=$run/conf $MAVEN_OPTS"
  fi
done
export MAVEN_OPTS JAVA_TOOL_OPTIONS
exec "$@"
