#include "ecosystems/native/cmake_code.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/captures.h"

namespace patchvet::native {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The length of the "[=[ ... ]=]" that `text` starts with, or 0.
size_t BracketLength(std::string_view text) {
  const size_t second = text.starts_with('[') ? text.find_first_not_of('=', 1) : kNone;
  if (second == kNone || text[second] != '[') return 0;
  const std::string closing = ']' + std::string(second - 1, '=') + ']';
  const size_t end = text.find(closing, second);
  return end == kNone ? text.size() : end + closing.size();
}

size_t SkipBlanks(std::string_view text, size_t at) {
  while (at < text.size()) {
    if (text[at] == '#') {
      const size_t bracket = BracketLength(text.substr(at + 1));
      at = bracket > 0 ? at + 1 + bracket : std::min(text.find('\n', at), text.size());
    } else if (absl::ascii_isspace(text[at])) {
      ++at;
    } else {
      break;
    }
  }
  return at;
}

size_t ArgumentLength(std::string_view text) {
  if (const size_t bracket = BracketLength(text); bracket > 0) return bracket;
  if (text[0] == '(' || text[0] == ')') return 1;
  bool quoted = false;
  size_t at = 0;
  for (; at < text.size(); at += text[at] == '\\' ? 2U : 1U) {
    if (text[at] == '"') quoted = !quoted;
    if (!quoted && (absl::ascii_isspace(text[at]) || Contains("()#", text.substr(at, 1)))) break;
  }
  return std::min(at, text.size());
}

}  // namespace

std::string_view CMakeCommand::After(std::string_view keyword) const {
  const auto found = std::ranges::find(arguments, keyword);
  return std::distance(found, arguments.end()) < 2 ? "" : std::string_view(found[1]);
}

std::string CMakeCommand::Text() const { return name + '(' + Join(arguments, " ") + ')'; }

bool IsCMakeFile(std::string_view path) {
  return BaseName(path) == "CMakeLists.txt" || path.ends_with(".cmake");
}

std::vector<CMakeCommand> ParseCMake(std::string_view text) {
  std::vector<CMakeCommand> commands;
  size_t at = SkipBlanks(text, text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (; at < text.size(); at = SkipBlanks(text, at)) {
    CMakeCommand command{.start = at};
    while (at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_')) ++at;
    command.name = AsciiLower(text.substr(command.start, at - command.start));
    at = SkipBlanks(text, at);
    if (command.name.empty() || !text.substr(at).starts_with('(')) break;
    ++at;
    for (int depth = 1; depth > 0;) {
      at = SkipBlanks(text, at);
      if (at == text.size()) return commands;
      const std::string_view argument = text.substr(at, ArgumentLength(text.substr(at)));
      at += argument.size();
      depth += argument == "(" ? 1 : argument == ")" ? -1 : 0;
      if (depth > 0) command.arguments.emplace_back(argument);
    }
    command.end = at;
    commands.push_back(std::move(command));
  }
  return commands;
}

std::vector<std::string> NamesInArgument(std::string_view argument) {
  static const LazyRE2 kName = {R"(\$\{[^}]*\}|([^/\\"'<>:;,=$\s]+))"};
  std::vector<std::string> names;
  for (const auto& [name] : AllMatches<1>(argument, *kName)) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

bool IsTestOption(std::string_view name) {
  static const LazyRE2 kOption = {
      R"((?i)(\w+[_-])?(BUILD|ENABLE|WITH)?_?(UNIT|SELF)?_?TEST(S|ING)?(_ENABLED?)?)"};
  static const LazyRE2 kOther = {
      "(?i)(^|_)(NO|DISABLE|SKIP|WITHOUT|FUZZ\\w*|PERF\\w*|BENCH\\w*|STRESS|SLOW|LONG|EXTRA|CUDA|"
      "GPU|MPI|INSTALL\\w*|SYSTEM|EXTERNAL|DOWNLOAD|NETWORK|ONLINE|INTEGRATION|COVERAGE|VALGRIND|"
      "GOOGLE|BOOST|MANUAL|PYTHON|RUN|FAST|ONLY)_"};
  return RE2::FullMatch(name, *kOption) && !RE2::PartialMatch(name, *kOther);
}

}  // namespace patchvet::native
