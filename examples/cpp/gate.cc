// The gates by themselves: the built-in ones and one more, on files in memory. No code is run.
//
//   gate < edit.patch
#include <patchvet/gates.h>

#include <iostream>
#include <iterator>

class NoDeletions : public patchvet::Gate {
 public:
  std::string_view Name() const override { return "no-deletions"; }

  absl::StatusOr<std::vector<patchvet::v1::Finding>> Check(
      const patchvet::GateInput& input) override {
    std::vector<patchvet::v1::Finding> findings;
    for (const patchvet::ChangedFile& file : input.files) {
      if (file.after != nullptr) continue;
      findings.emplace_back().set_path(std::string(file.path));
      findings.back().set_message("files may not be deleted");
    }
    return findings;
  }
};

int main() {
  const auto base = patchvet::MakeFileTree({{"tax.py", {.content = "RATE = 20\n"}}});
  const std::string patch(std::istreambuf_iterator<char>(std::cin), {});
  const auto findings = patchvet::GateRunner({std::make_shared<NoDeletions>()}).Check(*base, patch);
  if (!findings.ok()) {
    std::cerr << findings.status() << "\n";
    return 2;
  }
  for (const patchvet::v1::Finding& finding : *findings) {
    std::cout << finding.path() << ":" << finding.line() << ": " << finding.rule() << ": "
              << finding.message() << "\n";
  }
}
