// What an ecosystem adds to the search for a plan that works. None of it is called while the
// detected plan works.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.h"
#include "plan/recipes.h"
#include "project/ecosystem.h"

namespace patchvet {

// What went wrong on the base.
struct Trouble {
  enum class Kind {
    kSetup,     // The set-up failed.
    kNoRunner,  // No command was detected, or its program is not there.
    kNoPass,    // No test passed.
    // Some passed, but others could not be loaded, or failed. A remedy is kept only if more pass.
    kSomeFail,
  };

  Kind kind;
  // Without colours: the messages of what failed, and then the output. It is the project's text.
  std::string_view output;
  std::string_view command;  // The set-up's for kSetup, and else that of the tests, if any.
  // The base with the caller's tests. It never holds any of a patch.
  const FileTree& base;
  std::string_view project;
  const Plan& plan;         // What was in force.
  bool may_set_up = false;  // The user gave `--setup auto`.
};

struct Remedy {
  std::string
      reason;   // A few words for the user, such as "install `name`, which the tests import".
  Plan change;  // It is added to the plan that had the trouble.
};

// Every field is optional.
struct Planner {
  // Commands that run the tests, from the ecosystem's own files, the likeliest first. Fill in
  // `words`, `env`, `folder` and `source`, or use StepsOfScript.
  std::vector<Step> (*candidates)(const FileTree& base, std::string_view project) = nullptr;

  // What `step` comes to if it starts with a wrapper: the command within, or the commands of the
  // script or environment that it names. Empty if it is no wrapper of this ecosystem's, and an
  // empty list if it runs no tests. It is called again on each result.
  std::optional<std::vector<Step>> (*unwrap)(const Step& step, const FileTree& base) = nullptr;

  // Answer only to output that shows the cause, and never to a test that honestly fails: each
  // remedy costs a run of the base, and perhaps a set-up. The likeliest comes first. One that does
  // not help is taken back, and after one that changes the trouble this is asked again. Those that
  // need a set-up or replace a command are dropped where that is not allowed.
  std::vector<Remedy> (*remedies)(const Trouble&) = nullptr;
};

inline const auto& Planners() { return AllOf<&Ecosystem::planners>(); }

}  // namespace patchvet
