#!/bin/sh
# Runs its arguments with the agent in every JVM. The base's run builds it, and later runs reuse it.

tools=${JAVA_HOME:+$JAVA_HOME/bin/}
run=${PATCHVET_ORDERS%/*}
kept=$PATCHVET_ROOT/.patchvet/maven

build_agent() {
  mkdir -p "$run/agent" "$kept" &&
    echo 'Premain-Class: patchvet.Agent' >"$run/manifest" &&
    "${tools}javac" -J-XX:TieredStopAtLevel=1 -nowarn -source 8 -target 8 -d "$run/agent" "${0%/*}"/*.java &&
    "${tools}jar" cfm "$kept/agent.jar" "$run/manifest" -C "$run/agent" .
}

# The project's path may hold spaces, which JAVA_TOOL_OPTIONS cannot.
if { [ -f "$kept/agent.jar" ] || build_agent >/dev/null 2>&1; } && cp "$kept/agent.jar" "$run"; then
  JAVA_TOOL_OPTIONS="-javaagent:$run/agent.jar $JAVA_TOOL_OPTIONS"
fi

# Maven's JVM is short-lived, so it starts faster without the optimising compiler. Its frames are
# then larger, and javac needs more stack. The tests' JVM keeps its defaults.
MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Xss16m $MAVEN_OPTS"
# The JVM cannot see the sandbox's limit, and would size its heap for the whole machine.
JAVA_TOOL_OPTIONS="-XX:MaxRAM=$PATCHVET_MEMORY -XX:MaxRAMPercentage=40.0 $JAVA_TOOL_OPTIONS"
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
