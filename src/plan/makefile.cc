// The rules and variables of a Makefile. Of its functions, hardly any are known.
#include <algorithm>
#include <set>

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "base/text.h"
#include "plan/reading.h"
#include "syntax/language.h"

namespace patchvet::recipes {
namespace {

std::vector<std::string> NamesIn(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n|"), absl::SkipEmpty());
}

// Of the first of `signs` that is in no `$(...)`.
size_t FindOutside(std::string_view text, std::string_view signs) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && signs.find(text[i]) != std::string_view::npos) return i;
    if (text[i] == '(' || text[i] == '{') ++depth;
    if (text[i] == ')' || text[i] == '}') --depth;
  }
  return std::string_view::npos;
}

class MakefileReader {
 public:
  MakefileReader(const FileTree& tree, std::string_view folder, const Variables& given)
      : tree_(tree), folder_(folder), given_(given) {}

  TaskFile Read(const std::string& path) && {
    Include(path);
    for (const std::string& name : exported_) SetVariable(file_.env, name, ValueOf(name, 0));
    if (variables_.contains(".DEFAULT_GOAL")) file_.first = ValueOf(".DEFAULT_GOAL", 0);
    const bool one_shell = file_.targets.contains(".ONESHELL");
    for (auto& [name, target] : file_.targets) {
      fuel_ = 2000;
      variables_["@"] = name;
      variables_["<"] = target.needs.empty() ? "" : target.needs[0];
      variables_["^"] = Join(target.needs, " ");
      for (TaskFile::Script& script : target.scripts) {
        static const LazyRE2 kPrefix = {R"((?m)^[\s@+-]+)"};
        script.text = Expand(script.text, 0);
        RE2::GlobalReplace(&script.text, *kPrefix, "");
        if (one_shell && &script != target.scripts.data())
          target.scripts[0].text += '\n' + std::exchange(script.text, "");
      }
    }
    return std::move(file_);
  }

 private:
  void Include(const std::string& path) {
    if (included_.size() == 20 || !included_.insert(path).second) return;
    const std::string text = TextOfRecipe(tree_, path);
    const std::vector<std::string_view> lines = Lines(text);
    for (size_t at = 0; at < lines.size();) {
      const std::string source = SourceAt(path, at + 1);
      std::string line(lines[at++]);
      for (; line.ends_with('\\') && at < lines.size(); ++at) {
        line.back() = ' ';
        line += Trim(lines[at]);
      }
      fuel_ = 500;
      if (line.starts_with('\t') && !current_.empty()) {
        if (IsActive()) AddScript({line.substr(1), source});
        continue;
      }
      const std::string_view plain = Trim(SplitOnce(line, "#").first);
      const size_t space = std::min(plain.find_first_of(" \t("), plain.size());
      const std::string_view word = plain.substr(0, space);
      const std::string_view rest = Trim(plain.substr(space));
      if (word == "define") {
        std::vector<std::string_view> body;
        while (at < lines.size() && Trim(lines[at++]) != "endef") body.push_back(lines[at - 1]);
        variables_[std::string(SplitOnce(rest, " ").first)] = Join(body, "\n");
      } else if (plain.empty() || ReadCondition(word, rest) || !IsActive()) {
        continue;
      } else if (syntax::IsOneOf(word, "include -include sinclude")) {
        for (const std::string& name : NamesIn(Expand(rest, 0))) {
          if (const auto found = PathInTree(folder_, name)) Include(*found);
        }
      } else {
        const bool has_prefix = word == "export" || word == "override";
        ReadStatement(has_prefix ? rest : plain, word == "export", source);
      }
    }
  }

  enum class Branch { kTaken, kNotYet, kOver };

  bool IsActive() const {
    return std::ranges::all_of(branches_, [](Branch one) { return one == Branch::kTaken; });
  }

  bool Holds(std::string_view word, std::string_view rest) {
    if (word.ends_with("def")) return ValueOf(std::string(rest), 0).empty() == (word == "ifndef");
    if (!ConsumePrefix(rest, "(") || rest.empty()) return false;
    rest.remove_suffix(1);
    const size_t comma = std::min(FindOutside(rest, ","), rest.size());
    const std::string right = Expand(rest.substr(std::min(comma + 1, rest.size())), 0);
    return (Trim(Expand(rest.substr(0, comma), 0)) == Trim(right)) == (word == "ifeq");
  }

  bool ReadCondition(std::string_view word, std::string_view rest) {
    if (syntax::IsOneOf(word, "ifeq ifneq ifdef ifndef")) {
      if (branches_.size() < 100)
        branches_.push_back(Holds(word, rest) ? Branch::kTaken : Branch::kNotYet);
      return true;
    }
    if (branches_.empty() || (word != "else" && word != "endif")) return false;
    if (word == "endif") {
      branches_.pop_back();
    } else if (branches_.back() != Branch::kNotYet) {
      branches_.back() = Branch::kOver;
    } else if (const auto [next, its] = SplitOnce(rest, " ");
               rest.empty() || Holds(next, Trim(its))) {
      branches_.back() = Branch::kTaken;
    }
    return true;
  }

  void ReadStatement(std::string_view line, bool exports, const std::string& source) {
    static const LazyRE2 kAssignment = {R"(([^\s:=?+!]+)\s*(:{0,3}|[?+!])=\s*(.*))"};
    std::string name;
    std::string kind;
    std::string value;
    current_.clear();
    if (RE2::FullMatch(line, *kAssignment, &name, &kind, &value)) {
      if (exports) exported_.insert(name);
      if (kind == "?" && variables_.contains(name)) return;
      if (kind.starts_with(':')) value = Expand(value, 0);
      if (kind == "+" && !variables_[name].empty()) value = variables_[name] + ' ' + value;
      variables_[name] =
          kind == "!" || value.size() > kLongestValue ? std::string(kUnknown) : value;
      return;
    }
    if (exports) {
      for (std::string& variable : NamesIn(std::string(line)))
        exported_.insert(std::move(variable));
      return;
    }
    const size_t colon = FindOutside(line, ":");
    if (colon == std::string_view::npos) return;
    std::string_view rest = line.substr(colon + 1);
    ConsumePrefix(rest, ":");
    const auto [needs, recipe] = SplitOnce(Trim(rest), ";");
    std::string_view own = needs;
    const bool exports_own = ConsumePrefix(own, "export ");
    const bool assigns = RE2::FullMatch(own, *kAssignment, &name, &kind, &value);
    for (const std::string& target : NamesIn(Expand(line.substr(0, colon), 0))) {
      if (Contains(target, "%") || Contains(target, kUnknown) || current_.size() == 20) continue;
      TaskFile::Target& rule = file_.targets[target];
      if (assigns && exports_own) SetVariable(rule.env, name, Expand(value, 0));
      if (assigns) continue;
      rule.source = source;
      if (file_.first.empty() && !target.starts_with('.')) file_.first = target;
      for (std::string& need : NamesIn(Expand(needs, 0))) {
        if (rule.needs.size() < 100) rule.needs.push_back(std::move(need));
      }
      current_.push_back(target);
    }
    if (!recipe.empty()) AddScript({std::string(recipe), source});
  }

  void AddScript(const TaskFile::Script& script) {
    for (const std::string& target : current_) file_.targets[target].scripts.push_back(script);
  }

  std::string ValueOf(const std::string& name, int depth) {
    if (const auto found = given_.find(name); found != given_.end()) return found->second;
    static const LazyRE2 kFindsProgram = {R"(shell\s+(?:which|command -v)\s+([\w.+-]+).*)"};
    if (std::string program; RE2::FullMatch(name, *kFindsProgram, &program)) return program;
    if (name == "shell pwd") return ".";
    if (name.starts_with("shell uname")) return "Linux";
    if (name.find_first_of(" :") != std::string::npos) return std::string(kUnknown);
    const auto found = variables_.find(name);
    return found == variables_.end() ? "" : Expand(found->second, depth + 1);
  }

  std::string Expand(std::string_view text, int depth) {
    std::string expanded;
    while (Contains(text, "$")) {
      auto [before, rest] = SplitOnce(text, "$");
      if (--fuel_ < 0 || --all_fuel_ < 0 || depth > 20 || expanded.size() > kLongestValue)
        return std::string(kUnknown);
      expanded += before;
      const bool is_long = ConsumePrefix(rest, "(") || ConsumePrefix(rest, "{");
      const size_t end = std::min(is_long ? FindOutside(rest, ")}") : 1, rest.size());
      const std::string_view name = rest.substr(0, end);
      expanded += name == "$" ? "$" : ValueOf(Expand(name, depth + 1), depth);
      text = rest.substr(std::min(end + (is_long ? 1 : 0), rest.size()));
    }
    return expanded.append(text);
  }

  const FileTree& tree_;
  std::string folder_;
  const Variables& given_;
  Variables variables_ = {{"MAKE", "make"}, {"CC", "cc"}, {"CXX", "c++"},
                          {"RM", "rm -f"},  {"PWD", "."}, {"CURDIR", "."}};
  std::set<std::string> exported_;
  std::set<std::string> included_;
  std::vector<Branch> branches_;
  std::vector<std::string> current_;  // The targets that a recipe's line would belong to.
  // How many references may still be followed: for one line or target, and in all.
  int fuel_ = 0;
  int all_fuel_ = 20'000;
  TaskFile file_;
};

}  // namespace

TaskFile ReadMakefile(const FileTree& tree, const std::string& path, std::string_view folder,
                      const Variables& given) {
  return MakefileReader(tree, folder, given).Read(path);
}

}  // namespace patchvet::recipes
