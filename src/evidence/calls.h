// Calls of changed functions, as a test makes them and on inputs near those.
//
// A watcher is called at the start of a function. While the file `plan` beside the probes' marks is
// empty, it appends each of the first 20 calls to the file `calls`: the function's number, and then
// each argument as JSON, or as nothing if it is not plain data, with tabs between. Otherwise `plan`
// has lines of that form, and at the first call the watcher makes those that are its own, with that
// call's arguments in place of the missing ones. For each it appends the function's number, the
// line's index, and "=" with the result or "!" with the kind of error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet::evidence {

using Arguments = std::vector<std::string>;

// What one side gave. A call is made twice, since the answer may be by chance or by state.
struct Answer {
  bool IsKnown() const { return !again.empty(); }
  bool IsSteady() const { return IsKnown() && first == again; }
  bool IsValue() const { return first.starts_with('='); }
  // As in "gives 4" and "raises KeyError".
  std::string Describe() const;

  std::string first;
  std::string again;
};

struct Call {
  bool Differs() const { return base.IsSteady() && patch.IsKnown() && base.first != patch.first; }
  // As in `total([1, 2], ...)`.
  std::string Describe(std::string_view name) const;

  size_t function = 0;
  Arguments arguments;
  size_t origin = 0;  // The index of the test's call of which it is a neighbour, or its own.
  Answer base;
  Answer patch;
};

// A few of the recorded calls of each function whose number is below `functions`, and after them
// their neighbours. Code under test wrote `log`, so it may be anything.
std::vector<Call> PlanCalls(std::string_view log, size_t functions);

std::string FormatPlan(const std::vector<Call>& calls);

void ReadAnswers(std::string_view log, Answer Call::* side, std::vector<Call>& calls);

// Values like this one: each differs from it in one number or one word.
std::vector<std::string> Neighbours(std::string_view json);

}  // namespace patchvet::evidence
