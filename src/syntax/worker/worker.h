// The parts of the syntax worker.
#pragma once

#include <string_view>

#include <tree_sitter/api.h>

#include "syntax/wire.h"

namespace patchvet::syntax {

// One function for each wire::Request. A request that makes no sense ends the process.
void AnswerParse(wire::Reader& in, wire::Writer& out);
void AnswerCompile(wire::Reader& in, wire::Writer& out);
void AnswerMatch(wire::Reader& in, wire::Writer& out);
void AnswerCheckToml(wire::Reader& in, wire::Writer& out);

const TSLanguage* Grammar(std::string_view name);

// The root stays valid until the next call. The last few trees are kept, for the queries that
// follow a parse.
TSNode ParseSource(const TSLanguage* grammar, std::string_view source);

}  // namespace patchvet::syntax
