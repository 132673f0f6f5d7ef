#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "patchvet/gates.h"
#include "syntax/parser.h"

namespace patchvet {

// What a patch has done to the syntax of one file.
struct Fault {
  enum Kind {
    kCertain,
    kDoubtful,  // Valid code could look the same.
    kUnparsed,  // No parser could read the file; the message says why.
  };

  Kind kind = kCertain;
  std::string_view language;  // Its title.
  syntax::SyntaxError error;
};

using MaybeFault = absl::StatusOr<std::optional<Fault>>;

enum class JsonDialect {
  kStrict,
  kWithComments,  // And with trailing commas.
};

// The first error. Takes linear time and no stack, so it is safe in the host.
std::optional<syntax::SyntaxError> CheckJson(std::string_view text, JsonDialect dialect);

// Each takes a file that exists after the patch.
MaybeFault FindSourceFault(const GateInput& input, syntax::Parser& parser,
                           const syntax::Language& language, const ChangedFile& file);
MaybeFault FindJsonFault(const ChangedFile& file);
MaybeFault FindYamlFault(const ChangedFile& file);
MaybeFault FindTomlFault(syntax::Parser& parser, const ChangedFile& file);

}  // namespace patchvet
