#include <algorithm>
#include <tuple>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/numbers.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/python/project/ini.h"
#include "ecosystems/python/project/steps.h"
#include "syntax/language.h"

namespace patchvet::python {
namespace {

constexpr size_t kMostEnvironments = 200;
constexpr int kMostSubstitutions = 200;
constexpr size_t kLongestValue = 20'000;

// Where the brace at `open` closes.
size_t ClosingBrace(std::string_view text, size_t open) {
  for (int depth = 0; open < text.size(); ++open) {
    depth += text[open] == '{' ? 1 : text[open] == '}' ? -1 : 0;
    if (depth == 0) return open;
  }
  return std::string_view::npos;
}

// "a1 a2 b" of "a{1,2}, b".
Strings ExpandNames(std::string_view list) {
  static const LazyRE2 kItem = {R"(((?:[^,\n{]|\{[^}]*\})+))"};
  static const LazyRE2 kChoice = {R"((?s)([^{]*)\{([^}]*)\}(.*))"};
  Strings names;
  re2::StringPiece rest(list.substr(0, kLongestValue));
  for (std::string item; RE2::FindAndConsume(&rest, *kItem, &item);) {
    Strings open = {item};
    while (!open.empty() && names.size() + open.size() < kMostEnvironments) {
      std::string name = std::move(open.back());
      open.pop_back();
      std::string before, choices, after;
      if (!RE2::FullMatch(name, *kChoice, &before, &choices, &after)) {
        if (!Trim(name).empty()) names.emplace_back(Trim(name));
        continue;
      }
      for (const std::string_view choice : Split(choices, ',')) {
        const auto [low, high] = SplitOnce(Trim(choice), "-");
        const std::optional<uint64_t> first = ParseNumber(low), last = ParseNumber(high);
        const bool is_range = first && last && *last - *first < kMostEnvironments;
        if (!is_range) open.push_back(fmt::format("{}{}{}", before, Trim(choice), after));
        for (uint64_t i = 0; is_range && i <= *last - *first; ++i) {
          open.push_back(fmt::format("{}{}{}", before, *first + i, after));
        }
      }
    }
  }
  return names;
}

// A value of tox.toml as tox.ini would have it.
std::string AsIniValue(const Document& value, bool is_command) {
  const std::string& replace = value["replace"].text;
  if (replace == "ref") {
    const Document& of = value["of"];
    const std::string name =
        value["env"].text + (of.items.size() > 2 ? of.At(of.items.size() - 2).text : "");
    const std::string key = of.present ? of.At(of.items.size() - 1).text : value["key"].text;
    return fmt::format("{{[testenv{}]{}}}",
                       name.empty() || name == "env_run_base" ? "" : ":" + name, key);
  }
  if (!replace.empty()) return AsIniValue(value["default"], is_command);
  if (value.items.empty())
    return is_command && !value.text.empty() ? QuoteForShell(value.text) : value.text;
  Strings parts;
  for (const Document& item : value.items) {
    parts.push_back((item.key.empty() ? "" : item.key + "=") + AsIniValue(item, is_command));
  }
  return Join(parts, is_command ? " " : "\n");
}

Document AsIni(const Document& toml) {
  Document file;
  const auto add = [&](std::string name, const Document& table) {
    Document section{.key = std::move(name), .line = table.line, .present = true};
    for (const Document& value : table.items) {
      if (value.key == "env" || value.key == "env_run_base") continue;
      Strings lines;
      const bool has_commands = value.key.starts_with("commands") && !value["replace"].present;
      if (!has_commands) lines.push_back(AsIniValue(value, false));
      for (size_t i = 0; has_commands && i < value.items.size(); ++i) {
        lines.push_back(AsIniValue(value.items[i], true));
      }
      section.items.push_back(
          {.key = value.key, .text = Join(lines, "\n"), .line = value.line, .present = true});
    }
    if (table.present) file.items.push_back(std::move(section));
  };
  add("tox", toml);
  add("testenv", toml["env_run_base"]);
  for (const Document& env : toml["env"].items) add("testenv:" + env.key, env);
  return file;
}

struct ToxFile {
  std::string path;
  Document sections;
  std::vector<std::pair<Strings, const Document*>> environments;  // With their expanded names.
};

void ReadToxFile(const FileTree& tree, std::string_view folder, ToxFile& file) {
  for (const std::string_view name : {"tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"}) {
    file.path = JoinPath(folder, name);
    const std::string text = ContentOf(tree, file.path);
    if (!name.starts_with("tox") && !Contains(text, "[tool.tox") && !Contains(text, "[tox:"))
      continue;
    if (name.ends_with(".toml")) {
      const Document toml = ParseToml(text).value_or(Document());
      const Document& own = name == "tox.toml" ? toml : toml["tool"]["tox"];
      const Document& legacy = own["legacy_tox_ini"];
      file.sections = legacy.present ? ParseIni(legacy.text) : AsIni(own);
    } else {
      file.sections = ParseIni(text);
    }
    for (const Document& section : file.sections.items) {
      if (std::string_view names = section.key; ConsumePrefix(names, "testenv:")) {
        file.environments.emplace_back(ExpandNames(names), &section);
      }
    }
    if (file.sections["testenv"].present || !file.environments.empty()) return;
  }
}

// tox takes `set_env` and `setenv` alike.
const Document& ValueIn(const Document& section, std::string_view key) {
  std::string joined(key);
  std::erase(joined, '_');
  return section[key].present ? section[key] : section[joined];
}

class ToxEnvironment {
 public:
  ToxEnvironment(const ToxFile& file, std::string name) : file_(file), name_(std::move(name)) {}

  Steps Read(Step like) {
    const std::string folder = like.folder;
    like.source = fmt::format("{}:{}", file_.path, Find("commands").line);
    Step install = like;
    install.words = {"pip", "install"};
    for (const std::string& line : Values("deps")) {
      if (!line.starts_with('-')) {
        install.words.push_back(line);
        continue;
      }
      for (ShellToken& word : SplitShell(line)) install.words.push_back(std::move(word.value));
    }
    for (const std::string& extra : ExpandNames(Join(Values("extras"), "\n"))) {
      install.words.push_back(fmt::format(".[{}]", extra));
    }
    for (const std::string& group : ExpandNames(Join(Values("dependency_groups"), "\n"))) {
      install.words.push_back("--group=" + group);
    }
    Steps steps = {install};

    like.folder = NormalPath(JoinPath(folder, Join(Values("change_dir"), "")));
    if (like.folder.starts_with('/') || IsWithin(like.folder, "..") ||
        Contains(like.folder, "/tmp/tox"))
      like.folder = folder;
    if (like.folder != folder) root_ = RelativePath(folder, like.folder);
    for (const std::string& line : Values("set_env")) {
      const auto [name, value] = SplitOnce(line, "=");
      if (!Trim(value).empty()) like.env.push_back(fmt::format("{}={}", Trim(name), Trim(value)));
    }
    for (const std::string_view key : {"commands_pre", "commands"}) {
      for (std::string& line : Values(key)) {
        RE2::Replace(&line, R"(^[-!]\s*)", "");
        for (Step& step : StepsOfScript(line, like)) {
          step.source = like.source;
          steps.push_back(std::move(step));
        }
      }
    }
    return steps;
  }

 private:
  const Document& Find(std::string_view key) const {
    for (const auto& [names, section] : file_.environments) {
      if (std::ranges::count(names, name_) == 0) continue;
      if (const Document& own = ValueIn(*section, key); own.present) return own;
      for (const std::string& base :
           {(*section)["base"].text, "testenv:" + (*section)["base"].text}) {
        if (const Document& its = ValueIn(file_.sections[base], key); its.present) return its;
      }
    }
    return ValueIn(file_.sections["testenv"], key);
  }

  bool Applies(const std::string& condition) const {
    const std::string factors = fmt::format("-{}-linux-", name_);
    return std::ranges::any_of(ExpandNames(condition), [&](const std::string& choice) {
      return std::ranges::all_of(Split(choice, '-'), [&](std::string_view factor) {
        const bool negated = ConsumePrefix(factor, "!");
        return Contains(factors, fmt::format("-{}-", factor)) != negated;
      });
    });
  }

  // The lines that apply, as they are written.
  std::string Filter(const std::string& value) const {
    static const LazyRE2 kConditional = {R"(((?:[\w.!-]|, ?|\{[\w.!, -]*\})+):(?:\s+(.*))?)"};
    const std::string joined = absl::StrReplaceAll(value, {{"\\\n", " "}});
    std::string kept;
    for (const std::string_view whole : Lines(joined)) {
      std::string line(Trim(whole.substr(0, whole.find(" #"))));
      std::string condition, rest;
      const bool is_conditional = RE2::FullMatch(line, *kConditional, &condition, &rest);
      if (!is_conditional || Applies(condition)) kept.append(is_conditional ? rest : line) += '\n';
    }
    return std::string(Trim(kept));
  }

  Strings Values(std::string_view key) {
    substitutions_ = 0;
    const std::string text = Substitute(Filter(Find(key).text));
    Strings lines;
    for (const std::string_view line : Lines(text)) {
      if (!Trim(line).empty()) lines.emplace_back(Trim(line));
    }
    return lines;
  }

  std::string Substitute(std::string_view text) {
    std::string result;
    for (size_t open = text.find('{'); open != text.npos; open = text.find('{')) {
      const size_t close = ClosingBrace(text, open);
      if (close == text.npos || ++substitutions_ > kMostSubstitutions) break;
      result.append(text.substr(0, open));
      result += Replacement(Substitute(text.substr(open + 1, close - open - 1)));
      text.remove_prefix(close + 1);
    }
    result.append(text);
    result.resize(std::min(result.size(), kLongestValue));
    return result;
  }

  std::string Replacement(const std::string& inside) {
    if (inside.starts_with('[')) {
      const auto [section, key] = SplitOnce(std::string_view(inside).substr(1), "]");
      return Substitute(Filter(ValueIn(file_.sections[section], key).text));
    }
    if (inside == "/" || inside == ":") return inside;
    const auto [kind, rest] = SplitOnce(inside, ":");
    if (kind == "posargs") return std::string(rest);
    if (kind == "env") {
      const auto [variable, otherwise] = SplitOnce(rest, ":");
      const std::string variables = Filter(Find("set_env").text);
      for (const std::string_view line : Lines(variables)) {
        const auto [name, value] = SplitOnce(line, "=");
        const bool names_itself = Contains(value, fmt::format("env:{}", variable));
        if (Trim(name) == variable && !names_itself) return Substitute(Trim(value));
      }
      return std::string(otherwise);
    }
    std::string name(kind);
    std::erase(name, '_');
    if (syntax::IsOneOf(name, "toxinidir toxroot envsitepackagesdir")) return root_;
    if (syntax::IsOneOf(name, "envpython basepython")) return "python";
    if (name == "envname") return name_;
    if (name == "envbindir") return "/bin";
    return name.ends_with("dir") ? "/tmp/tox" : "";
  }

  const ToxFile& file_;
  std::string name_;
  std::string root_ = ".";
  int substitutions_ = 0;
};

// The highest is the likeliest to work here, with no server and nothing from git.
auto RankOfEnvironment(const std::string& name, std::string_view version) {
  static const LazyRE2 kUnusual = {
      R"(pypy|graal|jython|main|master|dev|latest|nightly|head|tip|git|next|pre|min|old|low|)"
      R"(postg|pg|mysql|maria|oracle|mssql|mongo|win|mac|darwin|integ|e2e|slow|online|\dt\b)"};
  static const LazyRE2 kPython = {R"((?:^|-)(?:py)?(3\.?\d+)(?:-|$))"};
  static const LazyRE2 kNumber = {R"((\d)\.?(\d*))"};
  std::string python, wanted(version);
  RE2::PartialMatch(name, *kPython, &python);
  std::erase(python, '.');
  std::erase(wanted, '.');
  std::vector<uint64_t> versions;
  re2::StringPiece rest(name);
  for (std::string major, minor; RE2::FindAndConsume(&rest, *kNumber, &major, &minor);) {
    versions.insert(versions.end(),
                    {ParseNumber(major).value_or(0), ParseNumber(minor).value_or(0)});
  }
  const bool is_plain = name.starts_with("py") || !python.empty() || Contains(name, "test");
  return std::tuple(!RE2::PartialMatch(name, *kUnusual), is_plain,
                    !python.empty() && python == wanted, python.empty() || wanted.empty(),
                    !Contains(name, "cov"), versions);
}

}  // namespace

Steps ToxSteps(const FileTree& tree, const Step& like, const Strings& names,
               std::string_view version) {
  constexpr size_t kMostTried = 12;
  ToxFile file;
  ReadToxFile(tree, like.folder, file);
  const Document& core = file.sections[file.path.ends_with(".cfg") ? "tox:tox" : "tox"];
  const Strings listed = ExpandNames(ValueIn(core, "env_list").text);
  Strings all = ExpandNames(Join(names, ","));
  const bool is_named = !all.empty();
  if (!is_named) all = listed;
  std::erase_if(all, IsNamedForOtherWork);
  std::vector<std::pair<decltype(RankOfEnvironment("", "")), std::string>> ranked;
  for (const std::string& name : all) ranked.emplace_back(RankOfEnvironment(name, version), name);
  std::ranges::sort(ranked, std::greater<>());
  all.clear();
  for (size_t i = 0; i < ranked.size() && i < kMostTried; ++i) all.push_back(ranked[i].second);
  if (!is_named) all.insert(all.end(), {"py", "test", "tests", "unit"});

  for (const std::string& name : all) {
    const Steps steps = ToxEnvironment(file, name).Read(like);
    if (std::ranges::any_of(steps, [](const Step& step) {
          return step.words[0] != "pip" && Contains(Join(step.words, " "), "test");
        })) {
      return steps;
    }
  }
  return {};
}

}  // namespace patchvet::python
