// JSON and TOML. Their parsers are built in, and stop at the first error.
#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/syntax/fault.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet {
namespace {

bool IsReadWithComments(std::string_view path) {
  static const RE2 paths([] {
    std::string names =
        R"(\.[^/]*|appsettings[^/]*|launchSettings|devcontainer|c[sS]pell|renovate|dprint|language-configuration|[^/]*-color-theme)";
    for (const syntax::Language* language : syntax::Languages()) {
      const std::string_view own = SyntaxCheckOf(*language).json_with_comments;
      if (!own.empty()) names.append("|").append(own);
    }
    return fmt::format(R"(\.jsonc$|(^|/)(\.(vscode|devcontainer|zed|vs)/|({})\.json$))", names);
  }());
  return RE2::PartialMatch(path, paths);
}

bool IsJsonLines(std::string_view text) {
  const std::vector<std::string_view> lines = Lines(Trim(text));
  return lines.size() > 1 && std::ranges::all_of(lines, [](std::string_view line) {
           return line.starts_with('{') && !CheckJson(line, JsonDialect::kStrict);
         });
}

// Some tools read TOML 1.1, which lets an inline table span lines and end in a comma.
bool MayBeNewerToml(std::string_view path, std::string_view message) {
  static const RE2 newer(R"(inline table: .*(saw '(\\n|\\r|#)'|dangling comma))");
  return RE2::PartialMatch(message, newer) &&
         std::ranges::none_of(syntax::Languages(), [&](const syntax::Language* language) {
           return syntax::IsOneOf(BaseName(path), SyntaxCheckOf(*language).strict_toml);
         });
}

}  // namespace

MaybeFault FindJsonFault(const ChangedFile& file) {
  const std::string text = DecodeSavedText(file.after->content);
  JsonDialect dialect =
      IsReadWithComments(file.path) ? JsonDialect::kWithComments : JsonDialect::kStrict;
  if (!CheckJson(text, dialect)) return std::nullopt;
  if (file.before == nullptr) {
    if (Trim(text).empty() || IsJsonLines(text)) return std::nullopt;
  } else if (const std::string before = DecodeSavedText(file.before->content);
             CheckJson(before, dialect) && !Trim(before).empty()) {
    // The base shows what the file's reader takes.
    dialect = JsonDialect::kWithComments;
    if (CheckJson(before, dialect)) return std::nullopt;
  }
  const std::optional<syntax::SyntaxError> error = CheckJson(text, dialect);
  if (!error) return std::nullopt;
  return Fault{.language = "JSON", .error = *error};
}

MaybeFault FindTomlFault(syntax::Parser& parser, const ChangedFile& file) {
  const auto after = parser.CheckToml(file.after->content);
  if (after.ok() && !*after) return std::nullopt;
  if (!after.ok() && !absl::IsAborted(after.status())) return after.status();
  if (file.before != nullptr) {
    const auto before = parser.CheckToml(file.before->content);
    if (!before.ok() && !absl::IsAborted(before.status())) return before.status();
    if (!before.ok() || *before) return std::nullopt;
  }
  if (!after.ok()) {
    return Fault{Fault::kUnparsed, "TOML", {.message = std::string(Message(after.status()))}};
  }
  const syntax::SyntaxError& error = **after;
  return Fault{MayBeNewerToml(file.path, error.message) ? Fault::kDoubtful : Fault::kCertain,
               "TOML", error};
}

}  // namespace patchvet
