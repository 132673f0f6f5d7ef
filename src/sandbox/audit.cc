#include "sandbox/audit.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include <fmt/chrono.h>

#include "base/command_secrets.h"
#include "base/file_system.h"
#include "base/json.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/text.h"
#include "patchvet/v1/audit.pb.h"
#include "sandbox/syscall_filter.h"

namespace patchvet {
namespace {

using DenialKind = protocol::Denial::Kind;

constexpr size_t kLongestCommand = 200;

void Add(v1::RunResult& result, std::string_view rule, std::string message, std::string subject,
         uint32_t count) {
  v1::Violation& violation = *result.add_violations();
  violation.set_rule(std::string(rule));
  violation.set_message(std::move(message));
  violation.set_subject(std::move(subject));
  violation.set_count(count);
}

// Opened anew for each line, so that the log can be rotated by renaming it.
absl::StatusOr<UniqueFd> OpenLog(const std::string& path) {
  UniqueFd log(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600));
  if (!log)
    return Unavailable("{}", Message(ErrnoError("cannot append to the audit log {}", path)));
  return log;
}

}  // namespace

void AddLimit(v1::RunResult& result, std::string_view rule, std::string message) {
  Add(result, rule, std::move(message), "", 1);
}

void AddDenial(v1::RunResult& result, const protocol::Denial& denial) {
  const bool is_call = denial.kind == DenialKind::kSyscall || denial.kind == DenialKind::kEscape;
  std::string subject = is_call                  ? SyscallName(denial.call)
                        : denial.subject.empty() ? "?"
                                                 : denial.subject;
  // The run chose these bytes, and they go on to terminals and prompts.
  std::ranges::replace_if(subject, [](char c) { return c <= ' ' || c > '~' || c == '`'; }, '?');
  const auto add = [&](std::string_view rule, fmt::format_string<const std::string&> message) {
    Add(result, rule, fmt::format(message, std::as_const(subject)), subject, denial.count);
  };
  switch (denial.kind) {
    case DenialKind::kSyscall:
      return add("syscall", "was denied the system call {}");
    case DenialKind::kEscape:
      return add("escape", "tried to get out of the sandbox by the system call {}");
    case DenialKind::kExec:
      return add("exec", "was kept from starting the program {}");
    case DenialKind::kConnection:
      return add("connection", "was denied a connection to {}");
    case DenialKind::kLookup:
      return add("connection", "looked up the host {}, which it cannot reach directly");
  }
}

void NoteRefusedRename(v1::RunResult& result) {
  const auto names_it = [](const std::string& text) { return Contains(text, "cross-device link"); };
  if (!names_it(result.stdout()) && !names_it(result.stderr())) return;
  if (result.isolation().landlock() == 1) {
    Add(result, "syscall",
        "may have failed to move a file (EXDEV), which the process level allows from Linux 5.19 on",
        "rename", 1);
  } else if (result.isolation().workspace() == "overlay" && !result.isolation().audited()) {
    Add(result, "syscall",
        "may have failed to rename a folder, which an overlay refuses (EXDEV); --copy-workspace "
        "allows that",
        "rename", 1);
  }
}

absl::Status CheckAuditLog(const std::string& path) {
  if (path.empty()) return absl::OkStatus();
  if (!Parent(path).empty()) MakeFolders(std::string(Parent(path)), 0700).IgnoreError();
  return OpenLog(path).status();
}

absl::Status AppendToAuditLog(const std::string& path, std::string_view workspace,
                              std::string_view command, const v1::RunResult& result,
                              const std::vector<std::string>& env) {
  if (path.empty() || (result.violations().empty() && result.connections().empty()))
    return absl::OkStatus();
  Secrets secrets = Secrets::OfHost();
  for (const std::string_view variable : env) {
    const size_t equals = variable.find('=');
    secrets.AddVariable(variable.substr(0, equals), variable.substr(equals + 1));
  }
  AddSecretsOfCommand(command, secrets);
  v1::AuditEntry entry;
  entry.set_time(fmt::format("{:%FT%TZ}", fmt::gmtime(time(nullptr))));
  entry.set_workspace(ToValidUtf8(workspace));
  // The log is kept, so it gets no more of a command than is needed to recognise it.
  entry.set_command(Abbreviate(secrets.Mask(command), kLongestCommand));
  entry.set_level(result.isolation().level());
  entry.set_stopped_by(result.stopped_by());
  *entry.mutable_violations() = result.violations();
  *entry.mutable_connections() = result.connections();
  secrets.MaskOutput(entry);
  ASSIGN_OR_RETURN(const std::string json, ToJson(entry));
  ASSIGN_OR_RETURN(const UniqueFd log, OpenLog(path));
  // One write, so that the lines of several processes do not mix.
  const absl::Status written = WriteAll(log.get(), json + '\n');
  return written.ok() ? written
                      : Unavailable("cannot append to the audit log: {}", Message(written));
}

}  // namespace patchvet
