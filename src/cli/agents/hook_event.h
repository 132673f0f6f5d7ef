// The events and answers of the hooks of Claude Code, Codex, Gemini CLI and Cursor.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace patchvet::cli {

// At most one of the two is set.
struct HookAnswer {
  std::string feedback;  // Sends the agent back to work.
  std::string message;   // For the user.
};

struct HookEvent {
  enum class Kind { kStart, kStop, kOther };
  enum class Dialect { kClaude, kGemini, kCursor };  // Codex speaks the first.

  static absl::StatusOr<HookEvent> Read(std::string_view json);

  // A little less than the agent gives a hook by default.
  std::chrono::seconds TimeLimit() const;
  // One line of JSON, or nothing.
  std::string Render(const HookAnswer& answer) const;

  Kind kind = Kind::kOther;
  Dialect dialect = Dialect::kClaude;
  std::string session;
  std::string folder;
};

}  // namespace patchvet::cli
