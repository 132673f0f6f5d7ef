#!/bin/sh
# Cargo has this run each library's doctests. Build scripts may run it too.
shim=${0%/*}
case " $* " in *" --test "*) ;; *) exec rustdoc "$@" ;; esac
# shellcheck source=src/runners/shim.sh
. "$shim/shim.sh"
# shellcheck source=src/ecosystems/rust/shim/libtest.sh
. "$shim/libtest.sh"
unset PATCHVET_ROOT
if [ -f "$shim/no-doctests" ]; then exit 0; fi
if [ -n "$PATCHVET_UNSTABLE" ]; then export RUSTC_BOOTSTRAP=1; fi

source=
needs_broken=
for word; do
  shift
  case $word in
    # Given a runner, rustdoc would put all examples in one process.
    --test-runtool | --runtool | "$shim/program.sh") continue ;;
    *=*.rlib | *=*.rmeta | *=*.so)
      name=${word##*/lib}
      if [ -e "$shim/broken/${name%.*}" ]; then needs_broken=yes; fi
      ;;
    *.rs) source=${source:-$word} ;;
  esac
  set -- "$@" "$word"
done
case $source in /*) ;; *) source=$(pwd -P)/$source ;; esac

say "doctests $source"
if [ -n "$needs_broken" ]; then
  say unbuilt
  exit 1
fi
# Past rustup's proxy, as cargo itself goes.
rustdoc=${CARGO%/*}/rustdoc
if [ -z "$RUSTUP_TOOLCHAIN" ] || [ ! -x "$rustdoc" ]; then rustdoc=rustdoc; fi
if [ -f "$shim/doctests" ]; then set -- "$@" --test-args "$(cat "$shim/doctests")"; fi
list "$rustdoc" "$@" --test-args '--list --format=pretty'
# rustdoc splits these at spaces.
case $report in *' '*) report=/proc/$$/fd/9 ;; esac
guard=$shim/exit_guard.so
if [ -f "$shim/exits" ] && { [ -f "$guard" ] ||
  "${rustdoc%rustdoc}rustc" --edition=2021 --crate-type=cdylib -o "$guard" "$shim/exit_guard.rs" >/dev/null 2>&1; }; then
  export LD_PRELOAD="$guard${LD_PRELOAD:+:$LD_PRELOAD}"
fi
run "$rustdoc" "$@" --test-args "--logfile=$report"
finish doctests
