// The project's tests as plain text, so that tables, annotations and data files read alike.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/gates.h"
#include "syntax/expressions.h"

namespace patchvet {

// How plainly a test passes some inputs and expects an answer.
enum class TestMatch {
  kNone,
  kNearby,         // The literals stand together.
  kOfTheFunction,  // And the test's file names the function.
};

// Reads the base's tests and the given ones when first asked. For one thread at a time.
class TestTexts {
 public:
  explicit TestTexts(const GateInput& input) : input_(input) {}

  TestMatch Find(std::span<const syntax::Constant> inputs, std::span<const syntax::Constant> answer,
                 std::span<const std::string_view> functions);

 private:
  void Load();
  void Add(std::string_view path, const File& file);

  const GateInput& input_;
  bool loaded_ = false;
  size_t bytes_ = 0;
  std::vector<std::string> texts_;
};

}  // namespace patchvet
