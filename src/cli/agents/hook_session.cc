#include "cli/agents/hook_session.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include <nlohmann/json.hpp>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/status.h"

namespace patchvet::cli {

absl::StatusOr<HookSession> HookSession::Open(const std::string& folder, const std::string& key) {
  RETURN_IF_ERROR(MakeFolders(folder, 0700));
  const std::string path = JoinPath(folder, key);
  HookSession session;
  session.file_.Reset(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!session.file_ || flock(session.file_.get(), LOCK_EX) != 0) return ErrnoError("{}", path);
  ASSIGN_OR_RETURN(const std::string text, ReadAll(session.file_.get()));
  const Document saved = ParseJson(text).value_or(Document());
  session.state = {.project = saved["project"].text,
                   .base = saved["base"].text,
                   .judged = saved["judged"].text,
                   .feedback = saved["feedback"].text,
                   .told = saved["told"].text,
                   .blocks = saved["blocks"].Number(),
                   .breakage = {.files = saved["rejected"].text, .feedback = saved["failure"].text},
                   .review = saved["review"].text};
  for (const Document& id : saved["broken"].items) session.state.breakage.tests.push_back(id.text);
  return session;
}

absl::Status HookSession::Save() const {
  const nlohmann::json saved = {{"project", state.project},
                                {"base", state.base},
                                {"judged", state.judged},
                                {"feedback", state.feedback},
                                {"told", state.told},
                                {"blocks", state.blocks},
                                {"rejected", state.breakage.files},
                                {"broken", state.breakage.tests},
                                {"failure", state.breakage.feedback},
                                {"review", state.review}};
  const std::string text = saved.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  if (pwrite(file_.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      ftruncate(file_.get(), std::ssize(text)) != 0) {
    return ErrnoError("cannot note the session");
  }
  return absl::OkStatus();
}

void ForgetOldSessions(const std::string& folder) {
  constexpr time_t kMonth = time_t{30} * 24 * 3600;
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = JoinPath(folder, name);
    struct stat info{};
    if (stat(path.c_str(), &info) == 0 && time(nullptr) - info.st_mtime > kMonth)
      unlink(path.c_str());
  }
}

}  // namespace patchvet::cli
