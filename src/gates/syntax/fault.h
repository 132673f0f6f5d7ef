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

// Each takes a file that exists after the patch.
MaybeFault FindSourceFault(const GateInput& input, syntax::Parser& parser,
                           const syntax::Language& language, const ChangedFile& file);
MaybeFault FindJsonFault(const ChangedFile& file);
MaybeFault FindTomlFault(syntax::Parser& parser, const ChangedFile& file);

}  // namespace patchvet
