// What to tell the user about a project's set-up.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/job.h"

namespace patchvet {

struct SetupDescription {
  std::string command;             // With "auto" spelt out. Empty if there is none.
  std::string offered;             // What "auto" would run. Empty for a project of no known kind.
  std::vector<std::string> hosts;  // Of `command`, or else of `offered`.
  bool cached = false;
  std::vector<std::string> left_out;  // What the command built from the source, and is not kept.
  Toolchain toolchain;                // As Job::NewToolchain, with the layer only if it is cached.
  std::vector<std::string> lacking;   // Of tools that are not there as the project asks.
};

// Runs nothing.
absl::StatusOr<SetupDescription> DescribeSetup(const Job& job);

// `trouble`, and where that looks like missing dependencies, what a set-up could do about it.
absl::Status WithSetupAdvice(const Job& job, const absl::Status& trouble);

// Those that would allow what a set-up's run was denied. Empty if there is no such host.
std::string FlagsForDeniedHosts(const v1::RunResult& run);

// Unavailable, with the cause, the hosts that were denied and the end of the output.
absl::Status SetupFailure(std::string_view command, const v1::RunResult& run, const Limits& limits);

struct FailedSetup {
  std::string command;
  std::string output;  // More of it than the message has.
};

// Empty unless `status` is from SetupFailure.
std::optional<FailedSetup> FailedSetupIn(const absl::Status& status);

std::string WithoutColours(std::string output);

}  // namespace patchvet
