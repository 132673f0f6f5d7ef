#include "gates/lexical/lexical_gate.h"

#include "base/finding.h"
#include "base/path.h"
#include "base/status.h"

namespace patchvet {
namespace {

class LexicalGate final : public Gate {
 public:
  std::string_view Name() const override { return "lexical"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    std::vector<v1::Finding> findings;
    for (const ChangedFile& file : input.files) {
      for (const std::string& glob : input.settings.gates().protected_()) {
        if (!GlobMatches(glob, RelativePath(file.path, input.project))) continue;
        findings.push_back(MakeFinding(
            {.rule = "protected-path",
             .path = file.path,
             .message = fmt::format("This path is protected by `{}`. Leave it as it is.", glob)}));
        break;
      }
    }
    return findings;
  }
};

}  // namespace

std::unique_ptr<Gate> MakeLexicalGate() { return std::make_unique<LexicalGate>(); }

std::vector<std::string> LexicalRuleNames(const v1::Settings& /*settings*/) {
  return {"protected-path"};
}

}  // namespace patchvet
