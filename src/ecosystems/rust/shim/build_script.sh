#!/bin/sh
# Takes the place of each build script. Cargo would stop at one that fails, so this leaves its last
# words for rustc.sh, which gives the package a stand-in.
failed=$OUT_DIR/.script-failed
errors=$OUT_DIR.errors
rm -f "$failed"
if printed=$("${0%/*}/script" 2>"$errors"); then
  printf '%s\n' "$printed"
  rm -f "$errors"
else
  mv "$errors" "$failed"
  # There is no such file, so the script is tried again in each run.
  printf 'cargo:rerun-if-changed=%s\n' "$errors"
fi
