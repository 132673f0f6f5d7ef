#!/bin/sh
# Writes a Cargo.lock in each folder given, as of $PATCHVET_DATE and for the compiler at hand.
# Whatever fails here is for `cargo fetch` to report.

resolve() {
  # The option is unstable, and older versions of cargo lack it.
  if [ -n "$PATCHVET_DATE" ] && RUSTC_BOOTSTRAP=1 cargo generate-lockfile --quiet \
    -Z unstable-options --publish-time "$PATCHVET_DATE" 2>/dev/null; then
    return
  fi
  cargo generate-lockfile --quiet 2>/dev/null
}

needs_newer_compiler() {
  have=$(rustc --version | sed 's/^rustc \([0-9.]*\).*/\1/')
  newest=$({
    echo "$have"
    cargo metadata --format-version=1 --all-features 2>/dev/null |
      grep -o '"rust_version":"[0-9.]*"' | cut -d '"' -f 4
  } | sort -V | tail -n 1)
  [ "$newest" != "$have" ]
}

for folder; do
  (
    cd "$folder" && resolve && needs_newer_compiler || exit
    # Not at once, since this goes by the project's `rust-version`, and so takes far older crates
    # than its authors test with.
    export CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback
    resolve
  )
done
exit 0
