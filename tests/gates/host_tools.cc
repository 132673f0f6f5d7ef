#include "gates/host_tools.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/file_system.h"
#include "base/framed_stream.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet::test {
namespace {

std::vector<std::string> HostEnvironment() {
  std::vector<std::string> env = {"LC_ALL=C.UTF-8"};
  for (const char* name :
       {"PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT", "PYENV_VERSION"}) {
    const std::string value = HostVariable(name);
    if (!value.empty()) env.push_back(fmt::format("{}={}", name, value));
  }
  return env;
}

// Through a shell, which enters the folder and searches PATH.
std::vector<std::string> InFolder(const std::string& folder, const std::vector<std::string>& argv) {
  std::vector<std::string> wrapped = {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", folder};
  wrapped.insert(wrapped.end(), argv.begin(), argv.end());
  return wrapped;
}

}  // namespace

std::optional<std::string> FindOnHost(std::string_view program) {
  const std::string search_path = HostVariable("PATH");
  for (const std::string_view folder : Split(search_path, ':')) {
    std::string path = JoinPath(folder, program == "python" ? "python3" : program);
    if (IsExecutableFile(path)) return path;
  }
  return std::nullopt;
}

HostTools::HostTools(const FileTree& base, const FileTree& patched, std::string_view project)
    : base_(base), patched_(patched), project_(project) {}

std::optional<std::string> HostTools::Find(std::string_view program) {
  if (hidden.contains(program) || hidden.contains("*")) return std::nullopt;
  return FindOnHost(program);
}

std::vector<std::string> HostTools::ImportFolders(std::string_view interpreter) {
  if (interpreter != "python" || !Find("python")) return {};
  static const std::string printed = ScratchFolder().Shell(
      "python3 -I -c 'import os, sys; print(*filter(os.path.isdir, sys.path), sep=os.linesep)'");
  const std::vector<std::string_view> lines = Lines(printed);
  return {lines.begin(), lines.end()};
}

absl::Status HostTools::CheckOut(const FileTree& tree) const {
  RETURN_IF_ERROR(RemoveTree(Root()));
  RETURN_IF_ERROR(MakeFolders(JoinPath(Root(), project_)));
  for (const std::string& name : tree.Paths()) {
    ASSIGN_OR_RETURN(const File file, tree.Read(name));
    const std::string path = JoinPath(Root(), name);
    RETURN_IF_ERROR(MakeFolders(std::string(Parent(path))));
    RETURN_IF_ERROR(WriteFile(path, file.content, file.mode == FileMode::kRegular ? 0644 : 0755));
  }
  folder_.Write(untracked);
  return absl::OkStatus();
}

absl::StatusOr<v1::RunResult> HostTools::Run(Side side, const Command& command) {
  runs.push_back(side);
  RETURN_IF_ERROR(CheckOut(side == Side::kBase ? base_ : patched_));
  std::vector<std::string> env = HostEnvironment();
  env.insert(env.end(), command.env.begin(), command.env.end());

  const ScratchFolder outputs;
  const auto create = [&](const char* name) {
    return UniqueFd(open(JoinPath(outputs.path(), name).c_str(), O_WRONLY | O_CREAT, 0600));
  };
  ASSIGN_OR_RETURN(const UniqueFd input, SealedMemoryFile("input", command.input));
  const UniqueFd out = create("out");
  const UniqueFd err = create("err");
  ASSIGN_OR_RETURN(ChildProcess process,
                   ChildProcess::Start({.argv = InFolder(JoinPath(Root(), project_), command.argv),
                                        .env = env,
                                        .descriptors = {input.get(), out.get(), err.get()}}));
  v1::RunResult result;
  result.set_exit_code(process.Wait().value_or(-1));
  result.set_stopped_by(v1::StoppedBy::NONE);
  Contents printed = outputs.Read();
  result.set_stdout(ToValidUtf8(printed["out"]));
  result.set_stderr(ToValidUtf8(printed["err"]));
  return result;
}

absl::StatusOr<std::string> HostTools::Ask(const std::vector<std::string>& argv,
                                           std::string_view question,
                                           std::chrono::milliseconds timeout) {
  if (!servers_.contains(argv)) {
    ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_STREAM));
    const int theirs = sockets.theirs.get();
    ASSIGN_OR_RETURN(ChildProcess process,
                     ChildProcess::Start({.argv = InFolder("/", argv),
                                          .env = HostEnvironment(),
                                          .descriptors = {theirs, theirs, -1}}));
    servers_.emplace(argv, Server{std::move(sockets.ours), std::move(process)});
  }
  auto answer = ExchangeFrames(servers_.at(argv).socket.get(), question, timeout, 64 << 20);
  if (!answer.ok()) servers_.erase(argv);
  return answer;
}

}  // namespace patchvet::test
