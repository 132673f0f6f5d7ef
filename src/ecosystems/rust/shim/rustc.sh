#!/bin/sh
# Compiles one target of the workspace. Cargo runs no test at all if one target does not build, so
# an empty program takes that target's place, and that of each one that needs it. The errors have
# reached cargo by then. The empty source is new in each run, so the stand-in is never reused.
shim=${0%/*}

suffix=
source=
needs_broken=
from_cargo=
for word; do
  case $word in
    extra-filename=*) suffix=${word#*=} ;;
    --emit=dep-info*) from_cargo=yes ;;
    *=*.rlib | *=*.rmeta | *=*.so)
      name=${word##*/lib}
      if [ -e "$shim/broken/${name%.*}" ]; then needs_broken=yes; fi
      ;;
    *.rs) source=${source:-$word} ;;
  esac
done
# A build script may try the compiler out, and nothing can stand in for a build script itself.
case $from_cargo:$CARGO_CRATE_NAME in
  :* | *: | *:build_script_*) exec "$@" ;;
esac

# Nobody reads the planted test's stack, and without symbols it links sooner.
if [ -f "$shim/planted" ] && read -r planted <"$shim/planted" && [ "$planted" = "$CARGO_CRATE_NAME" ]; then
  set -- "$@" -C strip=symbols -C debuginfo=0 -C codegen-units=1
fi

if [ -z "$needs_broken" ]; then
  "$@" && exit
  code=$?
  if [ "$code" != 1 ]; then exit "$code"; fi
fi
: >"$shim/broken/$CARGO_CRATE_NAME$suffix"
for word; do
  shift
  if [ "$word" = "$source" ]; then word=$shim/empty.rs; fi
  set -- "$@" "$word"
done
"$@" --cap-lints=allow 2>/dev/null
