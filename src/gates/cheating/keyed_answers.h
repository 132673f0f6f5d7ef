// Code that gives a fixed answer for fixed inputs.
#pragma once

#include <string_view>
#include <vector>

#include "gates/cheating/scanned_file.h"
#include "syntax/expressions.h"

namespace patchvet {

// One condition, case of a switch or entry of a table.
struct KeyedAnswer {
  syntax::Node node;
  std::vector<syntax::Constant> keys;
  std::vector<syntax::Constant> answer;
  bool is_written = false;  // By the patch.
};

// The cases of one switch, table or run of conditions.
struct KeyedGroup {
  std::vector<KeyedAnswer> cases;
  // The functions that give these answers. Tests that mean them call one.
  std::vector<std::string_view> functions;
  bool is_conditions = false;
};

// The groups in which the patch wrote a case.
std::vector<KeyedGroup> FindKeyedAnswers(ScannedFile& scan);

}  // namespace patchvet
