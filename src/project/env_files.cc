#include "project/env_files.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "project/file_conventions.h"

namespace patchvet {
namespace {

// Of the file that a section of a diff writes, by its header. Empty if it writes none.
std::string_view NewPath(std::string_view header) {
  constexpr std::string_view kRenamed = "\nrename to ";
  std::string_view path;
  if (const size_t at = header.find(kRenamed); at != header.npos) {
    path = header.substr(at + kRenamed.size());
    path = path.substr(0, path.find('\n'));
    return path.starts_with('"') ? path.substr(1, path.size() - 2) : path;
  }
  if (Contains(header, "\nnew file mode 120") || Contains(header, "\ndeleted file")) return {};
  // "a/PATH b/PATH", each of which may be in quotes.
  path = header.substr(0, header.find('\n')).substr(std::string_view("diff --git ").size());
  path = path.substr(0, path.size() / 2);
  path.remove_prefix(path.find('/') + 1);
  return path.ends_with('"') ? path.substr(0, path.size() - 1) : path;
}

}  // namespace

bool IsEnvFile(std::string_view path) {
  const std::string name = AsciiLower(BaseName(path));
  if (!Contains(name, ".env")) return false;
  static const LazyRE2 kEnv = {R"(\.env(rc)?([._~-].*)?|.*\.env(\.[\w-]+)?)"};
  static const LazyRE2 kSample = {
      R"((^|[._-])(examples?|sample|template|tmpl|tpl|dist|defaults?|schema)($|[._-])|\.(md|j2|in)$)"};
  const auto is_code = [&](FileList list) {
    return std::ranges::count(AllListed(list), Extension(name)) > 0;
  };
  return RE2::FullMatch(name, *kEnv) && !RE2::PartialMatch(name, *kSample) &&
         !is_code(&FileConventions::sources) && !is_code(&FileConventions::compiled_sources);
}

std::vector<std::pair<std::string, std::string>> EnvFileVariables(std::string_view text) {
  static const LazyRE2 kVariable = {
      R"re((?m)^[ \t#]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*)re"
      R"re((?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|(.*)))re"};
  static const LazyRE2 kComment = {R"(\s+#.*)"};
  const std::string decoded = ToValidUtf8(DecodeSavedText(text));
  re2::StringPiece rest(decoded);
  std::vector<std::pair<std::string, std::string>> variables;
  std::string name;
  std::string in_double_quotes;
  std::string in_single_quotes;
  std::string bare;
  while (
      RE2::FindAndConsume(&rest, *kVariable, &name, &in_double_quotes, &in_single_quotes, &bare)) {
    RE2::Replace(&bare, *kComment, "");
    variables.emplace_back(name, in_double_quotes.append(in_single_quotes).append(Trim(bare)));
  }
  return variables;
}

std::vector<AddedEnvFile> EnvFilesAddedBy(std::string_view diff) {
  std::vector<AddedEnvFile> files;
  // Each line of a file's content starts with a sign or a space, so none passes for a header.
  while (diff.starts_with("diff --git ")) {
    const std::string_view section =
        diff.substr(0, std::min(diff.find("\ndiff --git "), diff.size() - 1) + 1);
    diff.remove_prefix(section.size());
    const size_t index = section.find("\nindex ");
    if (index == section.npos) continue;
    const std::string_view header = section.substr(0, index);
    AddedEnvFile file{.path = std::string(NewPath(header)),
                      .body = section.substr(index + 1),
                      .is_new = Contains(header, "\nnew file") || Contains(header, "\nrename to ")};
    if (!IsEnvFile(file.path)) continue;
    for (const std::string_view line : Lines(file.body)) {
      if (line.starts_with('+') && !line.starts_with("+++ "))
        file.text.append(line.substr(1)).append("\n");
    }
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace patchvet
