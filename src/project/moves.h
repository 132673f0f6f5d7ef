// Files that a patch moves, and the settings that follow them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "patchvet/files.h"

namespace patchvet {

class Moves {
 public:
  // An edit may not say what it renames, so a new file is also paired with a deleted one of its
  // name.
  explicit Moves(const ChangeSet& changes);

  // The old path by the new one.
  const std::map<std::string, std::string>& origins() const { return origins_; }

  // `after`, with each line as `before` has it if the two differ only as the moved paths do.
  std::string Undo(std::string_view before, std::string_view after) const;

 private:
  void AddRenamings(std::string_view from, std::string_view to);
  bool Follows(std::string_view old_line, std::string_view line) const;

  std::map<std::string, std::string> origins_;
  std::set<std::pair<std::string, std::string>> renamings_;  // Such as "tests" and "test".
};

}  // namespace patchvet
