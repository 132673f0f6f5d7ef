#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace patchvet::edit {

struct IndentPair {
  std::string_view in_edit;
  std::string_view in_file;
};

// One rule that turns the indentation of an edit's lines into the file's.
class Reindent {
 public:
  // The rule that explains every pair: a constant shift, or tabs for spaces or the reverse.
  static std::optional<Reindent> Explaining(std::span<const IndentPair> pairs);

  // Empty if the line is indented too little to be shifted left.
  std::optional<std::string> Apply(std::string_view line) const;

 private:
  // Either a shift, which drops one prefix and adds another, or a change of each level.
  std::string_view dropped_;
  std::string_view added_;
  std::string_view level_in_edit_;
  std::string_view level_in_file_;
};

}  // namespace patchvet::edit
