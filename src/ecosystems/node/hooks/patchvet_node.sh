#!/bin/sh
# Runs its arguments with a `node` first on the PATH that gives back the hooks, where a script of the
# project's has replaced NODE_OPTIONS or a task runner has dropped the variables.

if PATCHVET_NODE=$(command -v node); then
  export PATCHVET_NODE
  bin=${PATCHVET_ORDERS%/*}/node-bin
  mkdir "$bin" || exit 126
  {
    echo '#!/bin/sh'
    export -p | grep -E '^export PATCHVET_(NODE|ORDERS|PRELOAD|WORKSPACE)='
    cat <<'END'
case $NODE_OPTIONS in
  *"$PATCHVET_PRELOAD"*) ;;
  *) export NODE_OPTIONS="$PATCHVET_PRELOAD $NODE_OPTIONS" ;;
esac
exec "$PATCHVET_NODE" "$@"
END
  } >"$bin/node"
  chmod +x "$bin/node"
  PATH=$bin:$PATH
fi
exec "$@"
