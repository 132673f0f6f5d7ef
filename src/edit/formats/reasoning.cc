// The thoughts that some models print before their answer. The edits in them are drafts.

#include "base/text.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {

bool StartsReasoning(const Scanner& scanner, size_t index) {
  const std::string_view line = scanner.Text(index);
  return !scanner.fence && (line.starts_with("<think>") || line.starts_with("<thinking>"));
}

void ReadReasoning(Scanner& scanner) {
  while (!scanner.done()) {
    const std::string_view line = scanner.lines[scanner.at++].text;
    if (Contains(line, "</think>") || Contains(line, "</thinking>")) return;
  }
  scanner.RefuseAsCutOff("before its thinking ends");
}

}  // namespace patchvet::edit
