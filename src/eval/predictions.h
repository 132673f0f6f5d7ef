#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eval/dataset.h"

namespace patchvet::eval {

// One thing to grade.
struct Prediction {
  const Problem* problem = nullptr;
  const Row* row = nullptr;  // Null unless it is from a file.
  std::string model;
  // The patch, or the whole program. Empty if it was null, or the generator is to write it.
  std::optional<std::string> text;
  std::string_view listed;  // Its JSON, where the row has a list of `samples`.
};

struct Predictions {
  std::vector<const Problem*> chosen;  // The tasks that the request takes.
  std::vector<Prediction> all;         // In order.
  RowFile file;
};

// The whole program, of a text that is one, or a function's body, or a reply that holds either.
std::string ProgramOf(const Problem& problem, std::string text);

// From the request's file, from the data set's own solutions, or blank ones for a generator.
// InvalidArgument if there is none.
absl::StatusOr<Predictions> GatherPredictions(const v1::EvalRequest& request,
                                              const Dataset& dataset);

}  // namespace patchvet::eval
