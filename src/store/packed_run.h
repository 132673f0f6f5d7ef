// A run as the store holds it: its long texts apart, so that each is kept once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/v1/history.pb.h"

namespace patchvet::store {

struct PackedRun {
  struct Input {
    std::string_view role;
    std::string hash;
    std::string content;
  };

  static PackedRun Of(v1::Run run, v1::RunSummary summary);
  v1::Run Unpacked() const;

  v1::RunSummary summary;
  std::string body;
  std::vector<Input> inputs;
  v1::Review review;  // Its time is 0 if there is none.
  std::vector<std::string> pull_requests;
};

// Together these make a run of its `body` again.
void PutInput(std::string_view role, std::string_view content, v1::Run& run);
void FinishUnpacking(v1::Run& run);

}  // namespace patchvet::store
