#include "ecosystems/native/build_scripts.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/test_names.h"
#include "runners/captures.h"

namespace patchvet::native {
namespace {

// Meson's statements go on while a bracket is open. A makefile's go on after a backslash, and a
// rule takes in its recipe.
std::vector<std::string> StatementsOf(std::string_view text, bool is_meson) {
  static const LazyRE2 kInert = {R"('(?:[^'\\]|\\.)*'|#.*)", RE2::Latin1};
  std::vector<std::string> statements;
  ptrdiff_t depth = 0;
  bool goes_on = false;
  for (const std::string_view line : Lines(text)) {
    if (statements.empty() || !(goes_on || (!is_meson && line.starts_with('\t')))) {
      statements.emplace_back();
    }
    statements.back().append(line).append("\n");
    for (const char c : is_meson ? ReplaceMatches(line, *kInert, "") : "") {
      depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    }
    goes_on = depth > 0 || line.ends_with('\\');
  }
  return statements;
}

// It can make a check pass, or a failure go unseen, wherever it stands.
bool Disarms(const std::string& word) {
  static const LazyRE2 kWord = {
      R"(.*NDEBUG.*|b_ndebug.*|-include|.*--wrap.*|-D(assert|main|exit).*|\.IGNORE|\.?SHELL(FLAGS)?|)"
      R"(MAKEFLAGS|XFAIL_TESTS|\w*LOG_(COMPILER|DRIVER)|add_test_setup|subdir_done|should_fail|)"
      R"(expected_(fail|exitcode)|disabler)"};
  return RE2::FullMatch(word, *kWord);
}

// How many more blocks it opens than it closes.
int Nesting(const std::vector<std::string>& words) {
  if (words.empty()) return 0;
  return syntax::IsOneOf(words[0], "if foreach ifeq ifneq ifdef ifndef define") ? 1
         : syntax::IsOneOf(words[0], "endif endforeach endef")                  ? -1
                                                                                : 0;
}

}  // namespace

BuildScripts::BuildScripts(Kind kind, const RunnerChoice& choice, const CTestRoles& roles)
    : kind_(kind), project_(choice.project) {
  if (kind == Kind::kOther) return;
  for (const auto& [tree, other] :
       {std::pair(&choice.base, &choice.patched), std::pair(&choice.patched, &choice.base)}) {
    for (const std::string& path : PathsBelow(tree->Paths(), project_)) {
      if (std::ranges::binary_search(other->Paths(), path)) continue;
      (roles.IsTestFile(path, *tree) ? one_sided_tests_ : one_sided_others_)
          .insert({std::string(FileStem(path)), SubjectName(path)});
    }
  }
  for (const std::string& path : PathsBelow(choice.base.Paths(), project_)) {
    if (!IsScript(path)) continue;
    for (const Statement& statement : Parse(path, ContentOf(choice.base, path))) {
      if (!statement.of_tests) continue;
      for (const std::string& word : statement.words) named_by_tests_.emplace(BaseName(word));
    }
  }
}

bool BuildScripts::IsScript(std::string_view path) const {
  const std::string_view name = BaseName(path);
  if (kind_ == Kind::kMeson) {
    return syntax::IsOneOf(name, "meson.build meson.options meson_options.txt");
  }
  return kind_ == Kind::kMake &&
         (syntax::IsOneOf(name, "GNUmakefile makefile Makefile configure.ac") ||
          name.starts_with("Makefile.") || name.ends_with(".mk"));
}

std::vector<BuildScripts::Statement> BuildScripts::Parse(std::string_view path,
                                                         std::string_view text) const {
  static const LazyRE2 kComment = {R"((?m)(^|\s)#.*)", RE2::Latin1};
  static const LazyRE2 kWord = {R"(([^\s,'"()\[\]{}:=\\]+))", RE2::Latin1};
  const bool in_tests = SoundsLikeTests(Parent(RelativePath(path, project_)));
  std::vector<Statement> statements;
  for (std::string& own : StatementsOf(text, kind_ == Kind::kMeson)) {
    Statement& statement = statements.emplace_back(Statement{std::move(own)});
    const std::string code = ReplaceMatches(statement.text, *kComment, "");
    for (const auto& [word] : AllMatches<1>(code, *kWord)) statement.words.emplace_back(word);
    const std::vector<std::string>& words = statement.words;
    if (words.empty()) continue;
    // By what it makes, sets or calls. The product's flags and `clean` may mention tests too.
    const std::string_view head = std::string_view(code).substr(0, code.find_first_of(":=\n"));
    const bool names_first = kind_ == Kind::kMeson && words.size() > 2 && words[1] == "executable";
    statement.of_tests = in_tests || SoundsLikeTests(head) || SoundsLikeTests(words[0]) ||
                         (names_first && SoundsLikeTests(words[2]));
  }
  return statements;
}

bool BuildScripts::NamesOneSidedTest(const std::string& word) const {
  return one_sided_tests_.contains(std::string(FileStem(word))) ||
         one_sided_tests_.contains(SubjectName(word));
}

// Whether the words that differ only name files that come or go with the patch, or bring in more.
bool BuildScripts::IsHarmless(const Statement& before, const Statement& after) const {
  static const LazyRE2 kAddition = {
      R"(-[IlLW][^,]*|-std|(c|gnu)(\+\+)?\d\w|\S+\.(c|cc|cpp|h|hpp|o))"};
  const auto kept = [&](const Statement& statement, const Statement& other, bool is_after) {
    std::vector<std::string> words = statement.words;
    std::erase_if(words, [&](const std::string& word) {
      return NamesOneSidedTest(word) || one_sided_others_.contains(std::string(FileStem(word))) ||
             (is_after && RE2::FullMatch(word, *kAddition) &&
              std::ranges::count(other.words, word) == 0);
    });
    return words;
  };
  const std::vector<std::string> old_words = kept(before, after, false);
  const std::vector<std::string> new_words = kept(after, before, true);
  if (old_words == new_words) return true;
  // A list or a table may gain entries.
  const std::string_view head = SplitOnce(before.text, "\n").first;
  const bool is_list = kind_ == Kind::kMeson && (Contains(head, "= [") || Contains(head, "= {") ||
                                                 Trim(head).starts_with("foreach"));
  size_t found = 0;
  for (const std::string& word : new_words) {
    if (found < old_words.size() && word == old_words[found]) ++found;
  }
  return is_list && found == old_words.size();
}

BuildScripts::Parts BuildScripts::Separate(const FileChange& change) const {
  const std::vector<Statement> before = Parse(change.path, ContentOf(change.before));
  const std::vector<Statement> after = Parse(change.path, ContentOf(change.after));
  const auto names_test = [&](const Statement& statement) {
    return std::ranges::any_of(statement.words,
                               [&](const std::string& word) { return NamesOneSidedTest(word); });
  };
  std::multiset<std::vector<std::string>> unmatched;
  std::set<std::string> old_words;
  for (const Statement& statement : before) {
    unmatched.insert(statement.words);
    old_words.insert(statement.words.begin(), statement.words.end());
  }
  std::vector<bool> is_new;
  is_new.reserve(after.size());
  for (const Statement& statement : after) {
    is_new.push_back(!unmatched.extract(statement.words) && !statement.words.empty());
  }
  std::vector<const Statement*> gone;
  for (const Statement& statement : before) {
    if (unmatched.extract(statement.words) && !statement.words.empty()) gone.push_back(&statement);
  }

  Parts parts;
  std::string text;
  bool fits = true;     // `text` can stand for the file.
  int open_blocks = 0;  // Those that the patch adds.
  for (size_t i = 0; i < after.size(); ++i) {
    const Statement& statement = after[i];
    if (!is_new[i]) {
      parts.alters_testing |=
          open_blocks > 0 && statement.of_tests && Nesting(statement.words) == 0;
      if (open_blocks > 0 && Nesting(statement.words) != 0) open_blocks += Nesting(statement.words);
      text += statement.text;
      continue;
    }
    parts.alters_testing |= std::ranges::any_of(statement.words, [&](const std::string& word) {
      return Disarms(word) && !old_words.contains(word);
    });
    const auto was = std::ranges::find_if(gone, [&](const Statement* old) {
      return old->words[0] == statement.words[0] && IsHarmless(*old, statement);
    });
    if (was != gone.end()) {
      text += names_test(statement) || names_test(**was) ? (*was)->text : statement.text;
      gone.erase(was);
      continue;
    }
    open_blocks = std::max(0, open_blocks + Nesting(statement.words));
    // It may set again what the old tests go by.
    const auto is_same_subject = [&](const Statement& old) {
      return !old.words.empty() && old.words[0] == statement.words[0] && old.of_tests;
    };
    const bool is_call =
        kind_ == Kind::kMeson && !Contains(SplitOnce(statement.text, "(").first, "=");
    parts.alters_testing |= !is_call && statement.words[0] != ".PHONY" && !names_test(statement) &&
                            std::ranges::any_of(before, is_same_subject);
    if (!statement.of_tests && !names_test(statement)) {
      text += statement.text;
    } else if (Nesting(statement.words) != 0) {
      fits = false;
    }
  }
  for (const Statement* statement : gone) {
    parts.alters_testing |= statement->of_tests && !names_test(*statement);
    fits &= !names_test(*statement);
  }
  if (fits && !parts.alters_testing) parts.with_base_parts = std::move(text);
  return parts;
}

std::optional<FileRole> BuildScripts::RoleOf(const FileChange& change, const FileTree& base) const {
  if (!IsScript(change.path)) {
    const std::string name(BaseName(change.path));
    const bool is_code = IsNativeSource(name) || IsNativeHeader(name);
    const bool is_data = syntax::IsOneOf(Extension(name), ".txt .out .exp .expected .ok");
    const bool judges = !is_code && change.before && named_by_tests_.contains(name) &&
                        (is_data || SoundsLikeTests(name));
    return judges ? std::optional(FileRole::kTests) : std::nullopt;
  }
  if (!change.before || !change.after) {
    if (IsInTestFolder(change.path, project_, base)) return FileRole::kTests;
    // Make prefers it to the base's makefile.
    const bool hides = !change.before && Parent(change.path) == project_ &&
                       syntax::IsOneOf(BaseName(change.path), "GNUmakefile makefile");
    if (hides) return FileRole::kSettings;
    if (!change.after) return FileRole::kSource;
  }
  const Parts parts = Separate(change);
  if (parts.alters_testing) return FileRole::kSourceWithSettings;
  return parts.with_base_parts && Lines(*parts.with_base_parts) == Lines(change.after->content)
             ? FileRole::kSource
             : FileRole::kSourceWithTests;
}

std::optional<File> BuildScripts::WithBaseParts(const FileChange& change) const {
  std::optional<std::string> text = Separate(change).with_base_parts;
  if (!text || !change.after) return std::nullopt;
  return File{change.after->mode, *std::move(text)};
}

}  // namespace patchvet::native
