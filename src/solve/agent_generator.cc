#include "solve/agent_generator.h"

#include <map>
#include <mutex>

#include "base/file_system.h"
#include "base/json.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/task_files.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "generator/user_program.h"
#include "snapshot/project.h"

namespace patchvet::solve {
namespace {

class Copy {
 public:
  std::string Root() const { return folder_.path() + "/project"; }
  std::string PromptFile() const { return folder_.path() + "/prompt.md"; }

  absl::Status Fill(const FileTree& tree, const Cache& cache, const std::stop_token& stop) {
    if (original_ != nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(folder_.Make());
    RETURN_IF_ERROR(MakeFolders(Root()));
    const UniqueFd root(open(Root().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    LayerWriter writer(root.get(), {geteuid(), getegid()});
    for (const std::string& path : tree.Paths()) {
      ASSIGN_OR_RETURN(const File file, tree.Read(path));
      if (HoldsGradedTasks(path, file.content)) continue;
      RETURN_IF_ERROR(writer.AddFile(path, file.mode, file.content));
    }
    ASSIGN_OR_RETURN(project_, Project::Open({.root = Root()}, cache));
    ASSIGN_OR_RETURN(original_, project_->Resolve(std::string(kWorktree), stop));
    return absl::OkStatus();
  }

  // Without what .gitignore names.
  absl::StatusOr<ChangeSet> Changes(const std::stop_token& stop) const {
    ASSIGN_OR_RETURN(const Project::SnapshotPtr now,
                     project_->Resolve(std::string(kWorktree), stop));
    return original_->ChangesTo(*now);
  }

 private:
  TemporaryFolder folder_{"patchvet-agent-"};
  std::shared_ptr<Project> project_;
  Project::SnapshotPtr original_;
};

class AgentGenerator final : public Generator {
 public:
  AgentGenerator(std::string command, const Verifier& verifier, const Cache& cache)
      : command_(std::move(command)), verifier_(verifier), cache_(cache) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    std::unique_lock lock(mutex_);
    Copy& copy = copies_[{request.purpose(), request.candidate()}];
    lock.unlock();
    RETURN_IF_ERROR(copy.Fill(verifier_.shown_tree(), cache_, stop));
    std::string prompt;
    for (const v1::ChatMessage& message : request.messages()) {
      if (message.role() != "assistant") prompt.append(message.content()).append("\n\n");
    }
    RETURN_IF_ERROR(WriteFile(copy.PromptFile(), prompt, 0600));
    ASSIGN_OR_RETURN(const std::string json, ToJson(request));
    ASSIGN_OR_RETURN(const std::string printed,
                     RunUserProgram({command_,
                                     JoinPath(copy.Root(), verifier_.project()),
                                     {"PATCHVET_PROMPT_FILE=" + copy.PromptFile()}},
                                    json + '\n', stop));
    ASSIGN_OR_RETURN(const ChangeSet changes, copy.Changes(stop));
    ASSIGN_OR_RETURN(std::string text, RenderDiff(changes));
    // What it printed may be a reason for giving up. It is no edit, whatever it looks like.
    for (const std::string_view line : Lines(printed)) {
      if (changes.empty() && Contains(line, "GIVE UP")) text = line;
    }
    v1::Reply reply;
    reply.set_text(ToValidUtf8(Secrets::OfHost().Mask(text, TextKind::kPatch)));
    return reply;
  }

 private:
  const std::string command_;
  const Verifier& verifier_;
  const Cache& cache_;
  std::mutex mutex_;
  std::map<std::pair<v1::Purpose::Value, uint32_t>, Copy> copies_;
};

}  // namespace

std::shared_ptr<Generator> MakeAgentGenerator(std::string command, const Verifier& verifier,
                                              const Cache& cache) {
  return std::make_shared<AgentGenerator>(std::move(command), verifier, cache);
}

}  // namespace patchvet::solve
