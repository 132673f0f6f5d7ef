#include "edit/tree/quotations.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::edit {
namespace {

const WholeText* FencedText(const Operation& operation) {
  const auto* whole = std::get_if<WholeText>(&operation.content);
  return whole != nullptr && whole->fenced ? whole : nullptr;
}

std::string TrimmedLines(std::string_view text) {
  std::string trimmed = "\n";
  for (const std::string_view line : Lines(text)) {
    if (!Trim(line).empty()) trimmed.append(Trim(line)) += '\n';
  }
  return trimmed;
}

bool Quotes(std::string_view part, std::string_view file) {
  const std::string needle = TrimmedLines(part);
  const std::string haystack = TrimmedLines(file);
  return memmem(haystack.data(), haystack.size(), needle.data(), needle.size()) != nullptr;
}

}  // namespace

void DropQuotations(std::vector<Operation>& operations, const FileTree& base,
                    std::string_view start, Report& report) {
  std::set<std::string> edited;
  for (const Operation& operation : operations) {
    if (FencedText(operation) == nullptr) edited.insert(operation.path);
  }
  struct Given {
    std::string text;
    bool is_quotation = false;
  };
  std::map<std::string, Given> given;
  std::erase_if(operations, [&](const Operation& operation) {
    const WholeText* whole = FencedText(operation);
    if (whole == nullptr || report.refused()) return false;
    const std::string& path = operation.path;
    const auto [entry, is_first] = given.try_emplace(path, Given{whole->text});
    if (!is_first) {
      if (entry->second.text == whole->text) return true;
      if (!entry->second.is_quotation) {
        report.Refuse(Refusal::kAmbiguous, path,
                      "The reply has two different code blocks under this path, and each would "
                      "replace the whole file. Send the file once, complete.");
        return false;
      }
    }
    const absl::StatusOr<File> file = base.Read(JoinPath(start, path));
    if (!file.ok()) return false;
    const bool is_quotation =
        file->content == whole->text || (!edited.empty() && Quotes(whole->text, file->content));
    entry->second = {whole->text, is_quotation && is_first};
    if (is_quotation) {
      report.Note(Leniency::kQuotation, path, "A code block that quotes the file was ignored.");
    } else if (edited.contains(path)) {
      report.Refuse(Refusal::kAmbiguous, path,
                    "The reply both edits this file and has a code block under its path, which "
                    "would replace the whole file. Send only one of them.");
    }
    return is_quotation;
  });
}

}  // namespace patchvet::edit
