#include "cli/agents/hook_event.h"

#include <nlohmann/json.hpp>

#include "base/document.h"
#include "base/status.h"
#include "base/text.h"

namespace patchvet::cli {

absl::StatusOr<HookEvent> HookEvent::Read(std::string_view json) {
  const Document given = ParseJson(ToValidUtf8(DecodeSavedText(json))).value_or(Document());
  const std::string& name = given["hook_event_name"].text;
  if (name.empty())
    return InvalidArgument("standard input must hold one JSON object with a `hook_event_name`");
  HookEvent event{.session = given["session_id"].text, .folder = given["cwd"].text};
  if (name == "AfterAgent") event.dialect = Dialect::kGemini;
  if (name == "stop" || name == "sessionStart") event.dialect = Dialect::kCursor;
  if (given["conversation_id"].present) event.session = given["conversation_id"].text;
  if (event.folder.empty()) event.folder = given["workspace_roots"].At(0).text;
  // Cursor also tells of a turn that the user has ended, or that has failed.
  const std::string& status = given["status"].text;
  if (AsciiLower(name) == "sessionstart") {
    event.kind = Kind::kStart;
  } else if ((AsciiLower(name) == "stop" || name == "AfterAgent") &&
             (status.empty() || status == "completed")) {
    event.kind = Kind::kStop;
  }
  return event;
}

std::chrono::seconds HookEvent::TimeLimit() const {
  return std::chrono::seconds(dialect == Dialect::kClaude ? 570 : 55);
}

std::string HookEvent::Render(const HookAnswer& answer) const {
  nlohmann::json json;
  if (answer.feedback.empty()) {
    if (answer.message.empty()) return "";
    json = {{"systemMessage", Printable(answer.message)}};
  } else if (dialect == Dialect::kCursor) {
    json = {{"followup_message", answer.feedback}};
  } else {
    json = {{"decision", dialect == Dialect::kGemini ? "deny" : "block"},
            {"reason", answer.feedback}};
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace patchvet::cli
