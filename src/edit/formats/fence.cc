#include "edit/formats/fence.h"

#include "base/text.h"
#include "edit/text/line.h"

namespace patchvet::edit {

std::optional<Fence> Fence::Parse(std::string_view line) {
  const std::string_view indent = IndentOf(line);
  line.remove_prefix(indent.size());
  if (!line.starts_with("```") && !line.starts_with("~~~")) return std::nullopt;
  const std::string_view marks = line.substr(0, line.find_first_not_of(line.front()));
  const std::string_view info = Trim(line.substr(marks.size()));
  if (Contains(info, marks.substr(0, 1))) return std::nullopt;  // Code within one line.
  return Fence{indent, marks, info};
}

}  // namespace patchvet::edit
