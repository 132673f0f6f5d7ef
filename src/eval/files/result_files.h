// results.jsonl, and the files that each data set's own harness writes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "eval/predictions.h"

namespace patchvet::eval {

// An evaluation that has ended. `results` are in the order of the predictions.
struct Finished {
  // Writes a file into the evaluation's folder, unless it would be empty, and lists it in
  // `summary`.
  absl::Status Write(std::string_view name, std::string_view bytes) const;

  const v1::EvalRequest& request;
  const Predictions& predictions;
  std::span<const v1::EvalResult> results;
  v1::EvalSummary& summary;
};

absl::Status WriteResultFiles(const Finished& all);
absl::Status WriteSweBenchReports(const Finished& all);

// Where SWE-bench keeps the logs of one prediction.
std::string LogFolder(const v1::EvalRequest& request, const v1::EvalResult& result);

// A reader sees the old file or the new one, and never a part. Folders are made as needed.
absl::Status ReplaceFile(const std::string& path, std::string_view bytes);

}  // namespace patchvet::eval
