// What the loop needs of the engine.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "edit/edit.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet::solve {

using OnProgress = std::function<void(const v1::Progress&)>;

// A patch that does nothing, for a hearing of the base.
inline ChangeSet InertChange(std::string_view project) {
  return {{.path = JoinPath(project, ".patchvet-base"), .after = File()}};
}

struct Hearing {
  enum class Kind {
    kAttempt,    // All that the caller asked for, but no hidden test.
    kFinal,      // With the hidden tests too.
    kGates,      // The static gates only.
    kTestsOnly,  // No gate, and only the tests that `select` names, where the runner can select.
  };

  Kind kind = Kind::kAttempt;
  std::string intent;               // To enforce.
  std::vector<std::string> select;  // For other kinds, on top of the caller's selection, if any.
  bool run_all = false;             // Whatever `fail_fast` says.
  OnProgress on_progress;
};

// Safe to use from several threads. Errors are as for Engine::Verify.
class Referee {
 public:
  virtual ~Referee() = default;

  // With the caller's tests, but for the hidden ones.
  virtual const FileTree& shown_tree() const = 0;
  virtual const FileTree& base() const = 0;
  virtual const std::string& project() const = 0;
  // The required tests that are not hidden.
  virtual const std::vector<std::string>& required() const = 0;
  virtual bool has_hidden_tests() const = 0;

  virtual absl::StatusOr<ReadEdit> Read(std::string_view reply) const = 0;
  virtual absl::StatusOr<v1::Verdict> Judge(const ChangeSet& changes,
                                            const Hearing& hearing) const = 0;
  // The verdict for what could not be judged: by `findings`, or INCONCLUSIVE by `trouble`.
  virtual v1::Verdict Dismiss(const std::vector<v1::Finding>& findings,
                              const absl::Status& trouble = {}) const = 0;
};

}  // namespace patchvet::solve
