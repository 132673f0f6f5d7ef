// The changed files as text and as trees.
#pragma once

#include <string_view>

#include "base/finding.h"
#include "patchvet/files.h"
#include "syntax/parser.h"

namespace patchvet {

// A regular file, and neither binary nor a pointer to content that is kept elsewhere.
bool HoldsText(const File* file);

// Null if the file holds no text, or none in a known language. Errors are the Parser's.
absl::StatusOr<std::shared_ptr<const syntax::Tree>> ParseFile(std::string_view path,
                                                              const File* file,
                                                              syntax::Parser& parser);

// With the place and the line of `node`.
v1::Finding FindingAt(syntax::Node node, FindingFields fields);

}  // namespace patchvet
