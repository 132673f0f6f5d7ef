#!/bin/sh
# Compiles one target. Cargo runs no test at all if one target does not build, so an empty program
# takes that target's place. The errors have reached cargo by then. The empty source is new in each
# run, so the stand-in is never reused.
shim=${0%/*}
# Cargo puts it twice before the compiler for a member of the workspace.
if [ "$1" = "$0" ]; then shift; fi

suffix=
source=
folder=
names=
needs_broken=
from_cargo=
own=yes
option=
for word; do
  case $option:$word in
    --cap-lints:allow) own= ;;
    --out-dir:*) folder=$word ;;
    --cfg:*) names="$names
cfg $word" ;;
    *:--cfg=*) names="$names
cfg ${word#*=}" ;;
    *:--test) names="$names
cfg test" ;;
    *:extra-filename=*) suffix=${word#*=} ;;
    *:--emit=dep-info*) from_cargo=yes ;;
    *=*.rlib | *=*.rmeta | *=*.so)
      name=${word##*/lib}
      if [ -e "$shim/broken/${name%.*}" ]; then needs_broken=yes; fi
      ;;
    *.rs) source=${source:-$word} ;;
  esac
  option=$word
done
# A build script may try the compiler out.
if [ -z "$from_cargo" ] || [ -z "$CARGO_CRATE_NAME" ]; then exec "$@"; fi
unit=$CARGO_CRATE_NAME$suffix

if [ -n "$own" ] && [ -n "$PATCHVET_UNSTABLE" ]; then export RUSTC_BOOTSTRAP=1; fi
# Nobody reads the planted test's stack, and without symbols it links sooner.
if [ -f "$shim/planted" ] && read -r planted <"$shim/planted" && [ "$planted" = "$CARGO_CRATE_NAME" ]; then
  set -- "$@" -C strip=symbols -C debuginfo=0 -C codegen-units=1
fi

# Fails with 1 if the target is to get a stand-in.
compile() {
  if [ -f "$OUT_DIR/.script-failed" ]; then
    text="its build script failed: $(tail -c 1500 "$OUT_DIR/.script-failed" | tr -c ' !#-[]-~' ' ')"
    printf '{"message":"%s","level":"error","spans":[],"children":[],"rendered":"%s"}\n' \
      "$text" "$text" >&2
    return 1
  fi
  if [ -n "$needs_broken" ]; then return 1; fi
  if [ -n "$own" ] && [ -n "$PATCHVET_CAP_LINTS" ]; then set -- "$@" --cap-lints=warn; fi
  "$@" || return
  if [ -n "$own" ] && [ -f "$shim/note-compiled" ]; then
    { printf 'compiled %s%s\n' "$(pwd -P)" "$names" &&
      sed -n 's/^\(.*\.rs\):$/read \1/p' "$folder/$unit.d"; } >"$shim/compiled/$unit"
  fi
  return 0
}

stand_in() {
  # What needs one of the project's own is not tried. A dependency is often declared and not used.
  if [ -n "$own" ]; then : >"$shim/broken/$unit"; fi
  for word; do
    shift
    if [ "$word" = "$source" ]; then word=$shim/empty.rs; fi
    set -- "$@" "$word"
  done
  "$@" --cap-lints=allow 2>/dev/null
}

compile "$@"
code=$?
if [ "$code" = 1 ]; then
  stand_in "$@"
  code=$?
fi
case $code:$CARGO_CRATE_NAME in
  0:build_script_*)
    mv -f "$folder/$unit" "$folder/script" && cp "$shim/build_script.sh" "$folder/$unit"
    ;;
  *) exit "$code" ;;
esac
