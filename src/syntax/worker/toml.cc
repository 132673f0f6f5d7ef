// toml++ recurses without a bound, so TOML is read here and not in the host.
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
// Its internal assumptions do not hold for all invalid input.
#define TOML_ASSERT(condition) static_cast<void>(0)
#undef NDEBUG

#include <toml++/toml.h>

#include "syntax/worker/worker.h"

namespace patchvet::syntax {

void AnswerCheckToml(wire::Reader& in, wire::Writer& out) {
  const toml::parse_result result = toml::parse(in.Text());
  if (result) {
    out.Text("");
    return;
  }
  const toml::source_position place = result.error().source().begin;
  out.Text(result.error().description()).Number(place.line).Number(place.column);
}

}  // namespace patchvet::syntax
