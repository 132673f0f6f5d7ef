// The gates without an engine.
#include "base/file_system.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "gates/gate_set.h"

namespace patchvet {
namespace {

class NoTools final : public Tools {
 public:
  const std::string& Root() const override { return root_; }
  std::optional<std::string> Find(std::string_view /*program*/) override { return std::nullopt; }
  std::vector<std::string> ImportFolders(std::string_view /*interpreter*/) override { return {}; }
  bool HasInstalled(const std::string& /*path*/) override { return false; }

  absl::StatusOr<v1::RunResult> Run(Side /*side*/, const Command& /*command*/) override {
    return Unavailable("a gate needs to run a program, and GateOptions has no tools");
  }

  absl::StatusOr<std::string> Ask(const std::vector<std::string>& argv,
                                  std::string_view /*question*/,
                                  std::chrono::milliseconds /*timeout*/) override {
    return Run(Side::kBase, {.argv = argv}).status();
  }

 private:
  const std::string root_ = "/project";
};

}  // namespace

bool Tools::HasInstalled(const std::string& path) { return Exists(path); }

std::unique_ptr<FileTree> MakeFileTree(const std::map<std::string, File>& files) {
  return std::make_unique<MemoryTree>(MemoryTree::Files(files.begin(), files.end()));
}

GateRunner::GateRunner(const std::vector<std::shared_ptr<Gate>>& gates)
    : gates_(std::make_shared<GateSet>(gates)) {}

absl::StatusOr<std::vector<v1::Finding>> GateRunner::Check(const FileTree& base,
                                                           const ChangeSet& changes,
                                                           const GateOptions& options) const {
  NoTools none;
  Tools& tools = options.tools != nullptr ? *options.tools : none;
  ASSIGN_OR_RETURN(
      GateSet::Report report,
      gates_->Check({changes, base, options.project, options.settings, tools}, nullptr));
  return std::move(report.findings);
}

absl::StatusOr<std::vector<v1::Finding>> GateRunner::Check(const FileTree& base,
                                                           std::string_view patch,
                                                           const GateOptions& options) const {
  ReadEdit edit = ReadEditText(patch, {base, options.project});
  if (edit.refused()) return std::move(edit.findings);
  ASSIGN_OR_RETURN(std::vector<v1::Finding> findings, Check(base, edit.changes, options));
  findings.insert(findings.begin(), edit.findings.begin(), edit.findings.end());
  return findings;
}

}  // namespace patchvet
