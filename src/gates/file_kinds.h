// What a file is for, as far as its path tells.
#pragma once

#include <string_view>

namespace patchvet {

// Whether `word` is one of the space-separated `words`.
bool IsAmong(std::string_view word, std::string_view words);

// Markdown, reStructuredText, plain text and the like.
bool IsProse(std::string_view path);

// A test, or anything in a folder of tests.
bool IsTestPath(std::string_view path);

// Material that is read and not run as part of the project: fixtures, snapshots, templates,
// examples, documentation and vendored code.
bool IsSampleMaterial(std::string_view path);

bool IsTranslation(std::string_view path);

// Lock files, minified code and source maps.
bool IsGenerated(std::string_view path);

}  // namespace patchvet
