#!/bin/sh
# Stands for `gradle` and `gradlew`. It starts the wrapper's own version if that is at hand, and
# else the Gradle on the PATH.

here=${0%/*}
home=${GRADLE_USER_HOME:?}
PATH=${PATH#"${PATCHVET_ORDERS%/*}/bin:"}

top=$PWD
while [ -n "$top" ] && [ ! -f "$top/gradle/wrapper/gradle-wrapper.properties" ]; do top=${top%/*}; done
wanted=$(sed -n 's|^ *distributionUrl.*/gradle-\([^/]*\)-[a-z]*\.zip.*|\1|p' \
  "$top/gradle/wrapper/gradle-wrapper.properties" 2>/dev/null)

# The program of a distribution that a wrapper has unpacked. $1 is a glob of versions.
unpacked() {
  # shellcheck disable=SC2086,SC2231
  for program in "$home"/wrapper/dists/*/*/gradle-$1/bin/gradle; do
    if [ -f "$program" ]; then echo "$program" && return; fi
  done
  return 1
}

installed=$(command -v gradle)
if [ -n "${PATCHVET_GRADLE_DOWNLOAD-}" ] && [ -n "$wanted" ] && ! unpacked "$wanted" >/dev/null &&
  ! ls "$(dirname "$(readlink -f "${installed:-/nowhere}")")/../lib/"gradle-*-"$wanted".jar >/dev/null 2>&1; then
  sh "$top/gradlew" --version >/dev/null 2>&1 || rm -rf "$home/wrapper"
fi
if ! gradle=$(unpacked "${wanted:-none}"); then
  gradle=${installed:-$(unpacked '*')}
  export PATCHVET_GRADLE_WANTED="$wanted"
fi
if [ -z "$gradle" ]; then
  echo "Gradle${wanted:+ $wanted} is not installed. Install it, or run ./gradlew once outside Patchvet." >&2
  exit 127
fi

mkdir -p "$home/init.d"
cp -f "$here/patchvet_jdk.gradle" "$here/patchvet_tests.gradle" "$home/init.d"
# These win over the project's. Listeners need one task at a time, and no configuration cache.
cat >"$home/gradle.properties" <<END
org.gradle.parallel=false
org.gradle.caching=false
org.gradle.configuration-cache=false
org.gradle.unsafe.configuration-cache=false
org.gradle.unsafe.isolated-projects=false
org.gradle.configureondemand=false
org.gradle.vfs.watch=false
org.gradle.console=plain
org.gradle.welcome=never
org.gradle.warning.mode=none
org.gradle.java.installations.auto-download=false
kotlin.compiler.execution.strategy=in-process
kotlin.jvm.target.validation.mode=warning
systemProp.org.gradle.internal.launcher.welcomeMessageEnabled=false
END
# It may ask for a vendor's JDK, which Gradle would have to download.
rm -f "${top:-.}/gradle/gradle-daemon-jvm.properties"

if [ -n "${PATCHVET_ORDERS-}" ]; then
  # shellcheck source=src/ecosystems/jvm/hooks/patchvet_agent.sh
  . "$here/patchvet_agent.sh"
  set -- "$@" --no-daemon
fi
# Gradle's own JVMs are short-lived, so they are faster without the optimising compiler. This
# variable overrules a heap that the project has sized for a workstation. The tests do not get it.
export _JAVA_OPTIONS="-XX:TieredStopAtLevel=1 -Xss16m -Xms64m -XX:MaxMetaspaceSize=1g \
-Xmx$((${PATCHVET_MEMORY:-4294967296} * 2 / 5 / 1048576))m"
export PATCHVET_GRADLE_STARTED=yes
exec sh "$gradle" "$@" --continue --no-scan ${PATCHVET_GRADLE_OFFLINE:+--offline}
