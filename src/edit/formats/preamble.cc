// Text around an edit that may quote other edits, and is passed over.

#include "base/text.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {

// The wrapper of `git format-patch`: headers and a commit message, before the diff.
bool StartsMail(const Scanner& scanner, size_t index) {
  constexpr size_t kShortestId = 40;
  std::string_view line = scanner.Text(index);
  return ConsumePrefix(line, "From ") && line.size() >= kShortestId &&
         line.find_first_not_of("0123456789abcdef") >= kShortestId;
}

void ReadMail(Scanner& scanner) {
  ++scanner.commit;
  ++scanner.at;
  // Whatever the message quotes is no edit.
  for (size_t i = scanner.at; i < scanner.lines.size() && !StartsMail(scanner, i); ++i) {
    const std::string_view line = scanner.Text(i);
    if (const std::string header = AsciiLower(line);
        header == "content-transfer-encoding: quoted-printable" ||
        header == "content-transfer-encoding: base64") {
      return scanner.RefuseAsMalformed(
          i, "says that the mail is encoded. Decode it first: git mailinfo");
    }
    if (line == "---" || line.starts_with("diff --git ")) {
      scanner.at = i;
      return;
    }
  }
}

// The thoughts that some models print before their answer. The edits in them are drafts.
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
