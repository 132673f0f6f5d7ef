#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/gates.h"

namespace patchvet {

namespace syntax {
class Parser;
}

// The built-in gates, cheapest first, and then the caller's. Safe to use from several threads.
class GateSet {
 public:
  struct Patch {
    const ChangeSet& changes;
    const FileTree& base;
    std::string_view project;
    const v1::Settings& settings;
    Tools& tools;
    std::span<const FileChange> given_tests;
  };

  struct Report {
    // With the severities of the settings applied. Paths start at the tree's root.
    std::vector<v1::Finding> findings;
    std::vector<v1::Stage> stages;  // One for each gate that ran.
    v1::Analysis analysis;          // All but the intent.
    // Set if the linters were put off: how many of the findings go before theirs.
    std::optional<size_t> linters_at;
  };

  enum class Linters { kNow, kLater };

  explicit GateSet(const std::vector<std::shared_ptr<Gate>>& callers_gates = {});

  // To a copy, before any thread uses it. Copies share their gates.
  void Add(const std::vector<std::shared_ptr<Gate>>& callers_gates);

  // Errors are as for Gate::Check. `on_gate` is told each gate's name as it starts.
  absl::StatusOr<Report> Check(const Patch& patch,
                               const std::function<void(std::string_view)>& on_gate,
                               Linters linters = Linters::kNow) const;

  // The findings and the stage that `others` lacks, since its linters were put off.
  absl::StatusOr<Report> Lint(const Patch& patch, const Report& others) const;

  // Their rules have names that nobody lists.
  bool HasCallersGates() const;

 private:
  std::vector<std::shared_ptr<Gate>> gates_;
  std::shared_ptr<syntax::Parser> parser_;
};

}  // namespace patchvet
