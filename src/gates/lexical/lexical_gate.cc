#include "gates/built_in_gates.h"
#include "gates/lexical/lexical_rules.h"

namespace patchvet {
namespace {

class LexicalGate final : public Gate {
 public:
  std::string_view Name() const override { return "lexical"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    std::vector<v1::Finding> findings;
    FindProtectedPaths(input, findings);
    FindExcessSize(input, findings);
    for (const ChangedFile& changed : input.files) {
      if (!TextFile::Concerns(changed)) continue;
      const TextFile file(changed, input.project);
      for (const auto rule : {FindConflictMarkers, FindStrayFences, FindElidedCode, FindSecrets,
                              FindHiddenCharacters}) {
        rule(file, findings);
      }
    }
    FindScratchFiles(input, findings);
    return findings;
  }
};

}  // namespace

std::unique_ptr<Gate> MakeLexicalGate() { return std::make_unique<LexicalGate>(); }

std::vector<std::string> LexicalRuleNames(const v1::Settings& /*settings*/) {
  return {"protected-path", "patch-size",     "conflict-marker",     "stray-fence", "elided-code",
          "secret",         "bidi-character", "invisible-character", "scratch-file"};
}

}  // namespace patchvet
