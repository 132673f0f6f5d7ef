# shellcheck shell=sh
# Puts agent.jar into the run's folder. The base's run builds it, and later runs reuse it.

tools=${JAVA_HOME:+$JAVA_HOME/bin/}
run=${PATCHVET_ORDERS%/*}
kept=$PATCHVET_ROOT/.patchvet/agent

build_agent() {
  mkdir -p "$run/agent" "$kept" &&
    echo 'Premain-Class: patchvet.Agent' >"$run/manifest" &&
    "${tools}javac" -J-XX:TieredStopAtLevel=1 -nowarn -source 8 -target 8 -d "$run/agent" "${0%/*}"/*.java &&
    "${tools}jar" cfm "$kept/agent.jar" "$run/manifest" -C "$run/agent" .
}

# The project's path may hold spaces, which JAVA_TOOL_OPTIONS cannot.
{ [ -f "$kept/agent.jar" ] || build_agent >/dev/null 2>&1; } && cp "$kept/agent.jar" "$run"

# The JVM cannot see the sandbox's limit, and would size its heap for the whole machine.
if [ -n "${PATCHVET_MEMORY-}" ]; then
  export JAVA_TOOL_OPTIONS="-XX:MaxRAM=$PATCHVET_MEMORY -XX:MaxRAMPercentage=40.0 ${JAVA_TOOL_OPTIONS-}"
fi
