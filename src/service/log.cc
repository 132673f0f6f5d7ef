#include "service/log.h"

#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/secrets.h"
#include "base/text.h"

namespace patchvet::service {

void LogLine(std::string_view text) {
  std::string line = Abbreviate(ToValidUtf8(Secrets::OfHost().Mask(text)), 2000);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  WriteAll(STDERR_FILENO, "patchvet: " + line + '\n').IgnoreError();
}

}  // namespace patchvet::service
