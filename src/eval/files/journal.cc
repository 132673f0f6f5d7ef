#include "eval/files/journal.h"

#include <sys/file.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wait.h"

namespace patchvet::eval {
namespace {

// The first line is this and the id. Each other is a key, a space and a result.
constexpr std::string_view kHeading = "patchvet-eval-1 ";

}  // namespace

absl::StatusOr<Journal> Journal::Open(const std::string& folder, bool fresh) {
  Journal journal;
  journal.id_ = RandomHex(8);
  if (folder.empty()) return journal;
  absl::Status made = MakeFolders(folder);
  const std::string path = JoinPath(folder, "journal");
  if (made.ok()) {
    journal.file_.Reset(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!journal.file_) made = ErrnoError("{}", path);
  }
  if (!made.ok()) return InvalidArgument("cannot write the results: {}", Message(made));
  const int file = journal.file_.get();
  // An evaluation that was just killed may take a moment to let go.
  const auto lock = [&] { return flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; };
  if (!PollUntil(lock, std::chrono::milliseconds(50), std::chrono::seconds(1)))
    return InvalidArgument("another evaluation is writing to {}", folder);
  ASSIGN_OR_RETURN(std::string text, ReadAll(file));
  if (!text.starts_with(kHeading) && !kHeading.starts_with(text)) {
    return InvalidArgument("{} is not the journal of an evaluation; choose another folder", path);
  }
  text.resize(fresh ? 0 : text.rfind('\n') + 1);  // A kill may have cut the last line short.
  if (ftruncate(file, static_cast<off_t>(text.size())) != 0) return ErrnoError("{}", path);
  if (text.empty()) journal.pending_ = fmt::format("{}{}\n", kHeading, journal.id_);
  for (const std::string_view line : Lines(text)) {
    const size_t space = std::min(line.find(' '), line.size());
    if (line.starts_with(kHeading)) {
      journal.id_ = line.substr(kHeading.size());
    } else if (v1::EvalResult result; FromJson(line.substr(space), "a result", result).ok()) {
      journal.earlier_[std::string(line.substr(0, space))] = std::move(result);
    }
  }
  RETURN_IF_ERROR(journal.Flush());
  return journal;
}

absl::Status Journal::Merge(const std::string& folder) {
  const absl::StatusOr<std::string> text = ReadFile(JoinPath(folder, "journal"));
  if (absl::IsNotFound(text.status())) return absl::OkStatus();
  if (!text.ok()) return InvalidArgument("cannot merge: {}", Message(text.status()));
  for (const std::string_view line : Lines(*text)) {
    const auto [key, json] = SplitOnce(line, " ");
    v1::EvalResult result;
    if (earlier_.contains(std::string(key)) || !FromJson(json, "a result", result).ok()) continue;
    RETURN_IF_ERROR(Add(std::string(key), result));
    earlier_[std::string(key)] = std::move(result);
  }
  return Flush();
}

const v1::EvalResult* Journal::Find(const std::string& key) const {
  const auto found = earlier_.find(key);
  return found == earlier_.end() ? nullptr : &found->second;
}

absl::Status Journal::Add(const std::string& key, const v1::EvalResult& result) {
  if (!file_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string json, ToJson(result));
  pending_ += fmt::format("{} {}\n", key, Trim(json));
  return absl::OkStatus();
}

absl::Status Journal::Flush() {
  return pending_.empty() ? absl::OkStatus() : WriteAll(file_.get(), std::exchange(pending_, ""));
}

}  // namespace patchvet::eval
