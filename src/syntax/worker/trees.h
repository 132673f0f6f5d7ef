#pragma once

#include <string_view>

#include <tree_sitter/api.h>

namespace patchvet::syntax {

const TSLanguage* Grammar(std::string_view name);

// The root stays valid until the next call. The last few trees are kept, for the queries that
// follow a parse.
TSNode ParseSource(const TSLanguage* grammar, std::string_view source);

}  // namespace patchvet::syntax
