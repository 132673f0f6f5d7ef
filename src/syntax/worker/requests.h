// One function for each wire::Request. A request that makes no sense ends the process.
#pragma once

#include "syntax/wire.h"

namespace patchvet::syntax {

void AnswerParse(wire::Reader& in, wire::Writer& out);
void AnswerCompile(wire::Reader& in, wire::Writer& out);
void AnswerMatch(wire::Reader& in, wire::Writer& out);
void AnswerCheckToml(wire::Reader& in, wire::Writer& out);

}  // namespace patchvet::syntax
