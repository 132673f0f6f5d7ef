// The parts of a JavaScript or TypeScript file that belong to the judge.
#pragma once

#include <optional>
#include <string>

#include "patchvet/files.h"

namespace patchvet::node {

// Whether a runner's settings file says the same before and after, but for layout, comments and
// the settings of coverage and display.
bool SaysTheSame(const FileChange& change);

// The same for just the `test` part of Vite's settings.
bool SaysTheSameOfTests(const FileChange& change);

// The patched settings of Vite with the base's `test` part. Empty if the two cannot be joined.
std::optional<File> WithBaseTestSettings(const FileChange& change);

// Whether it has an `if (import.meta.vitest)` block, before or after.
bool HasInSourceTests(const FileChange& change);

// The patched file with the base's such blocks at its end, in place of its own.
std::optional<File> WithBaseInSourceTests(const FileChange& change);

}  // namespace patchvet::node
