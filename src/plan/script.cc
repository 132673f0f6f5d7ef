// Reads a shell script as a list of commands, without running any.
#include <algorithm>
#include <span>

#include <re2/re2.h>

#include "base/numbers.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "plan/reading.h"
#include "syntax/language.h"

namespace patchvet {
namespace recipes {
namespace {

using syntax::IsOneOf;
using Words = std::vector<std::string>;

constexpr size_t kMostStepsOfScript = 500;

std::optional<std::string> LookUp(const Words& env, std::string_view name) {
  if (IsOneOf(name, "PWD GITHUB_WORKSPACE CI_PROJECT_DIR")) return ".";
  for (const std::string& variable : env) {
    if (const auto [key, value] = SplitOnce(variable, "="); key == name) return std::string(value);
  }
  return std::nullopt;
}

// The value of the expansion that starts `rest`, which is moved past it.
std::string TakeExpansion(re2::StringPiece& rest, const Words& env) {
  static const LazyRE2 kPlain = {R"(\$(?:([A-Za-z_]\w*|[\d@*#?])|\{(\w+|[@*])\}))"};
  static const LazyRE2 kWithDefault = {R"re(\$\{(\w+):?[-=]"?([^}$"]*)"?\})re"};
  static const LazyRE2 kHere = {R"(\$\(pwd\)|`pwd`)"};
  static const LazyRE2 kOther = {R"(\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|`[^`]*`)"};
  std::string name;
  std::string second;
  if (RE2::Consume(&rest, *kPlain, &name, &second)) {
    name += second;
    return LookUp(env, name).value_or(IsOneOf(name, "@ *") ? "" : std::string(kUnknown));
  }
  if (RE2::Consume(&rest, *kWithDefault, &name, &second)) return LookUp(env, name).value_or(second);
  if (RE2::Consume(&rest, *kHere)) return ".";
  if (RE2::Consume(&rest, *kOther)) return std::string(kUnknown);
  std::string sign(1, rest[0]);
  rest.remove_prefix(1);
  return sign;
}

std::string Fill(std::string_view text, const Words& env, bool heeds_quotes) {
  std::string filled;
  char quote = 0;
  for (re2::StringPiece rest(text.data(), text.size()); !rest.empty();) {
    if (filled.size() > kLongestValue) return std::string(kUnknown);
    const char c = rest[0];
    if ((c == '$' || c == '`') && quote != '\'') {
      filled += TakeExpansion(rest, env);
      continue;
    }
    const size_t length = c == '\\' && quote != '\'' ? std::min<size_t>(2, rest.size()) : 1;
    if (heeds_quotes && (c == '\'' || c == '"') && (quote == 0 || quote == c))
      quote = quote == 0 ? c : '\0';
    filled.append(rest.data(), length);
    rest.remove_prefix(length);
  }
  return filled;
}

bool Assigns(std::string_view word) {
  static const LazyRE2 kAssignment = {R"(^[A-Za-z_]\w*=)"};
  return RE2::PartialMatch(word, *kAssignment);
}

// How many words a program that only starts another one takes up. 0 for any other.
size_t WrapperLength(std::span<const std::string> words) {
  const std::string_view program = BaseName(words[0]);
  if (!IsOneOf(program, "env exec nice nohup stdbuf sudo time timeout xvfb-run dbus-run-session"))
    return 0;
  size_t length = 1;
  while (length < words.size() && words[length].starts_with('-'))
    length += IsOneOf(words[length], "-u -n -s -k --server-args") ? 2 : 1;
  return std::min(words.size(), length + (program == "timeout" ? 1 : 0));
}

class ScriptReader {
 public:
  explicit ScriptReader(const Step& like) : like_(like), known_(like.env) {
    like_.words.clear();
    like_.is_action = false;
  }

  std::vector<Step> Read(std::string_view script) && {
    const size_t colon = like_.source.rfind(':');
    const std::string path = like_.source.substr(0, colon);
    const auto first = colon == std::string::npos
                           ? std::nullopt
                           : ParseNumber(std::string_view(like_.source).substr(colon + 1));
    const std::vector<std::string_view> lines = Lines(script);
    for (size_t at = 0; at < lines.size() && steps_.size() < kMostStepsOfScript;) {
      if (first) like_.source = SourceAt(path, static_cast<size_t>(*first) + at);
      const std::string line = TakeLine(lines, at);
      ReadLine(line);
      static const LazyRE2 kHereDocument = {R"((?:^|[^<])<<-?\s*['"\\]?([A-Za-z_]\w*))"};
      if (std::string end; RE2::PartialMatch(line, *kHereDocument, &end)) {
        while (at < lines.size() && Trim(lines[at++]) != end) continue;
      }
    }
    return std::move(steps_);
  }

 private:
  // With the lines that continue it, and without its comment.
  static std::string TakeLine(const std::vector<std::string_view>& lines, size_t& at) {
    std::string line(lines[at++]);
    for (int joined = 0; joined < 100 && line.size() < kLongestValue; ++joined) {
      bool goes_on = line.ends_with('\\');
      for (const ShellToken& token : SplitShell(line)) {
        if (token.written.starts_with('#'))
          return line.substr(0, static_cast<size_t>(&token.written.front() - line.data()));
        goes_on |= token.is_unclosed;
      }
      if (!goes_on || at == lines.size()) break;
      if (line.ends_with('\\'))
        line.back() = ' ';
      else
        line += '\n';
      line += lines[at++];
    }
    return line;
  }

  void ReadLine(const std::string& line) {
    Words words;
    bool skips = false;  // It follows a pipe, or runs only after a failure.
    bool redirects = false;
    const auto end_command = [&] {
      if (!skips) ReadCommand(words);
      words.clear();
    };
    for (const ShellToken& token : SplitShell(line)) {
      if (!token.is_operator) {
        if (!std::exchange(redirects, false)) AddWord(token, words);
      } else if (IsOneOf(token.value, "< >") || (redirects && token.value == "&")) {
        // As in `2>log`, but not in `-j 2 >log`.
        const auto at = static_cast<size_t>(&token.written.front() - line.data());
        if (!redirects && !words.empty() && IsOneOf(words.back(), "1 2") && line[at - 1] > ' ')
          words.pop_back();
        redirects = true;
      } else {
        end_command();
        skips = IsOneOf(token.value, "| ||");
        if (token.value == "(") Push();
        if (token.value == ")") Pop();
      }
    }
    end_command();
  }

  void AddWord(const ShellToken& token, Words& words) const {
    const std::string filled = Fill(token.written, known_, /*heeds_quotes=*/true);
    Words parts;
    for (ShellToken& part : SplitShell(filled, "")) parts.push_back(std::move(part.value));
    if (Assigns(token.written)) return words.push_back(Join(parts, " "));
    for (std::string& part : parts) {
      if (!part.empty() || !token.needs_shell) words.push_back(std::move(part));
    }
  }

  void ReadCommand(std::span<const std::string> words) {
    while (!words.empty() && IsOneOf(words[0], "then else do { !")) words = words.subspan(1);
    if (words.empty()) return;
    if (IsOneOf(words[0], "if case")) ++branches_;
    if (IsOneOf(words[0], "fi esac") && branches_ > 0) --branches_;
    const bool exports = words[0] == "export";
    if (exports || std::ranges::all_of(words, Assigns)) {
      for (const std::string& word : words.subspan(exports ? 1 : 0)) Assign(word, exports);
      return;
    }
    Step step = like_;
    while (!words.empty() && (Assigns(words[0]) || WrapperLength(words) > 0)) {
      const auto [name, value] = SplitOnce(words[0], "=");
      if (Assigns(words[0])) SetVariable(step.env, name, value);
      words = words.subspan(Assigns(words[0]) ? 1 : WrapperLength(words));
    }
    if (words.empty() || MovesAbout(words) || lost_) return;
    constexpr std::string_view kShellsOwn =
        "if elif fi case esac for while until done } [ [[ test : . source set shift trap unset "
        "local return exit true false echo printf pwd ls cat which command function";
    if (IsOneOf(words[0], kShellsOwn)) return;
    for (const std::string& word : words) {
      // An unknown folder of programs hides nothing that matters.
      const std::string_view known =
          step.words.empty() && Contains(word, kUnknown) ? BaseName(word) : std::string_view(word);
      if (known.empty() && (step.words.empty() || !step.words.back().starts_with('-'))) continue;
      if (!Contains(known, kUnknown)) {
        step.words.emplace_back(known);
      } else if (step.words.empty()) {
        return;
      } else if (!word.starts_with('-') && step.words.back().starts_with('-') &&
                 !Contains(step.words.back(), "=") && !step.words.back().starts_with("--all") &&
                 !step.words.back().starts_with("--no-")) {
        step.words.pop_back();  // The option whose value this may be.
      }
    }
    if (!step.words.empty()) steps_.push_back(std::move(step));
  }

  // Which branch runs is not known, so none overrides a value.
  void Assign(const std::string& word, bool exports) {
    const auto [name, value] = SplitOnce(word, "=");
    if (Assigns(word) && (branches_ == 0 || !LookUp(known_, name)))
      SetVariable(known_, name, value);
    if (exports || LookUp(like_.env, name))
      SetVariable(like_.env, name, LookUp(known_, name).value_or(std::string(kUnknown)));
  }

  bool MovesAbout(std::span<const std::string> words) {
    if (!IsOneOf(words[0], "cd pushd popd")) return false;
    if (words[0] == "pushd") Push();
    if (words[0] == "popd") {
      Pop();
    } else if (words.back() == "-") {
      std::swap(like_.folder, previous_);
      lost_ = false;
    } else if (!Contains(words.back(),
                         kUnknown)) {  // That is mostly the way to the project's root.
      const auto folder = words.size() > 1 ? PathInTree(like_.folder, words.back()) : std::nullopt;
      lost_ |= !folder;
      previous_ = std::exchange(like_.folder, folder.value_or(like_.folder));
    }
    return true;
  }

  void Push() { outer_.emplace_back(like_.folder, lost_); }
  void Pop() {
    if (outer_.empty()) return;
    std::tie(like_.folder, lost_) = outer_.back();
    outer_.pop_back();
  }

  Step like_;
  Words known_;        // With the variables that are not exported.
  bool lost_ = false;  // The script has left the tree.
  std::string previous_;
  std::vector<std::pair<std::string, bool>> outer_;
  int branches_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

std::string FillVariables(std::string_view text, const std::vector<std::string>& env) {
  return Fill(text, env, /*heeds_quotes=*/false);
}

}  // namespace recipes

std::vector<Step> StepsOfScript(std::string_view script, const Step& like) {
  return recipes::ScriptReader(like).Read(script);
}

}  // namespace patchvet
