#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

// What all runners have. By default one can select tests, and its ids are not paths.
class CommandRunner : public TestRunner {
 public:
  CommandRunner(const RunnerChoice& choice, std::string text, Invocation invocation)
      : text_(std::move(text)), project_(choice.project), invocation_(std::move(invocation)) {}

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return invocation_.env; }
  bool CanSelect() const override { return true; }
  bool IdsArePaths() const override { return false; }

 protected:
  std::string text_;
  std::string project_;
  Invocation invocation_;
};

}  // namespace patchvet
