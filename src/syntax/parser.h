#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "syntax/tree.h"
#include "syntax/worker_pool.h"

namespace patchvet::syntax {

inline constexpr size_t kLargestSource = 4 << 20;

struct SyntaxError {
  Position start;
  Position end;  // Zeros if unknown.
  std::string message;
};

// Parses untrusted text in confined worker processes. Safe to use from several threads.
//
// Aborted means that this text cannot be parsed: it is past kLargestSource or kDeepestTree, or it
// crashed the grammar or took too long. Any other error means that no worker could start.
class Parser {
 public:
  // The one that all gates share, with its workers and recent trees. It lasts while it is held.
  static std::shared_ptr<Parser> Shared();

  // Text with syntax errors gives a tree too.
  absl::StatusOr<std::shared_ptr<const Tree>> Parse(const Language& language,
                                                    std::string_view source);

  // The first violation of TOML 1.0.
  absl::StatusOr<std::optional<SyntaxError>> CheckToml(std::string_view source);

 private:
  friend class Query;

  std::shared_ptr<const Tree> Recall(const Language& language, std::string_view source);
  void Remember(std::shared_ptr<const Tree> tree);

  WorkerPool workers_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<const Tree>> recent_;  // The last one used comes first.
};

}  // namespace patchvet::syntax
