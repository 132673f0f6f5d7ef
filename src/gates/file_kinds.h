// What a file is for, as far as its path tells.
#pragma once

#include <string_view>

#include "gates/syntax/file_roles.h"
#include "project/file_conventions.h"
#include "project/test_names.h"
#include "syntax/language.h"

namespace patchvet {

using syntax::IsOneOf;

// Markdown, reStructuredText, plain text and the like.
bool IsProse(std::string_view path);

// Material that is read and not run as part of the project: fixtures, snapshots, templates,
// examples, documentation and vendored code.
bool IsSampleMaterial(std::string_view path);

// In a language that needs no build.
bool IsScript(std::string_view path);

bool IsTranslation(std::string_view path);

// Lock files, minified code and source maps.
bool IsGenerated(std::string_view path);

}  // namespace patchvet
