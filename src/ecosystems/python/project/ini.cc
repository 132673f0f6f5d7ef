#include "ecosystems/python/project/ini.h"

#include "base/text.h"

namespace patchvet::python {

Document ParseIni(std::string_view bytes) {
  const std::string text = DecodeSavedText(bytes);
  Document file{.present = true};
  uint32_t number = 0;
  for (const std::string_view line : Lines(text)) {
    ++number;
    const std::string_view words = Trim(line);
    if (words.empty() || words.starts_with('#') || words.starts_with(';')) continue;
    if (line.starts_with('[')) {
      const std::string_view name = line.substr(1, line.rfind(']') - 1);
      file.items.push_back({.key = std::string(name), .line = number, .present = true});
      continue;
    }
    if (file.items.empty()) continue;
    std::vector<Document>& values = file.items.back().items;
    if (line[0] != words[0] && !values.empty()) {
      values.back().text.append("\n").append(words);
    } else if (const size_t sign = words.find_first_of("=:"); sign != std::string_view::npos) {
      values.push_back({.key = std::string(Trim(words.substr(0, sign))),
                        .text = std::string(Trim(words.substr(sign + 1))),
                        .line = number,
                        .present = true});
    }
  }
  return file;
}

}  // namespace patchvet::python
