// The wrapper of `git format-patch`: headers and a commit message, before the diff.

#include "base/text.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {

bool StartsMail(const Scanner& scanner, size_t index) {
  constexpr size_t kShortestId = 40;
  std::string_view line = scanner.Text(index);
  return Consume(line, "From ") && line.size() >= kShortestId &&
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
      scanner.RefuseAsMalformed(i, "says that the mail is encoded. Decode it first: git mailinfo");
      return;
    }
    if (line == "---" || line.starts_with("diff --git ")) {
      scanner.at = i;
      return;
    }
  }
}

}  // namespace patchvet::edit
