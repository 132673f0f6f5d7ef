#include "plan/plan.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet {

void Plan::Add(const Plan& more) {
  for (const auto list :
       {&Plan::setup_steps, &Plan::setup_env, &Plan::tools, &Plan::env, &Plan::hints}) {
    for (const std::string& item : more.*list) {
      if (std::ranges::count(this->*list, item) == 0) (this->*list).push_back(item);
    }
  }
  if (!more.setup_command.empty()) setup_command = more.setup_command;
  if (!more.command.empty()) command = more.command;
  if (!Contains(before, more.before)) before += (before.empty() ? "" : "\n") + more.before;
}

bool Plan::HasHint(std::string_view hint) const { return std::ranges::count(hints, hint) > 0; }

}  // namespace patchvet
