// noxfile.py is a program and is not run. This reads the strings that a session passes to nox.
#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/python/project/steps.h"
#include "gates/lexical/literals.h"
#include "syntax/language.h"

namespace patchvet::python {
namespace {

class Noxfile {
 public:
  explicit Noxfile(std::string text) : text_(std::move(text)), code_(text_) {
    for (const Literal& literal : FindLiterals(text_, *NotationOf("noxfile.py"))) {
      std::fill_n(code_.begin() + static_cast<ptrdiff_t>(literal.begin),
                  literal.end - literal.begin, literal.is_comment ? ' ' : '"');
    }
  }

  Steps Read(const Step& like, const Strings& names) const {
    static const LazyRE2 kSession = {
        R"((?m)^def (\w+)\(\s*(\w+)([^\n]*\n(?:[ \t)][^\n]*\n|\r?\n)*))"};
    Steps best;
    re2::StringPiece rest(code_), body;
    for (std::string name, session;
         RE2::FindAndConsume(&rest, *kSession, &name, &session, &body);) {
      const auto is_it = [&](const std::string& it) { return SplitOnce(it, "-").first == name; };
      if (names.empty() ? IsNamedForOtherWork(name) : std::ranges::none_of(names, is_it)) continue;
      Steps steps = StepsOf(session, body, like);
      const bool tests = std::ranges::any_of(steps, [](const Step& step) {
        return step.words[0] != "pip" && Contains(Join(step.words, " "), "test");
      });
      if (syntax::IsOneOf(name, "test tests unit unit_tests pytest")) return steps;
      if (tests && best.empty()) best = std::move(steps);
    }
    return best;
  }

 private:
  Steps StepsOf(const std::string& session, re2::StringPiece body, const Step& like) const {
    const RE2 call(session + R"(\.(install|run|run_always|run_install)\()");
    Steps steps;
    for (std::string method; RE2::FindAndConsume(&body, call, &method);) {
      const auto at = static_cast<size_t>(body.begin() - code_.data());
      Step step = like;
      step.words = method == "install" ? Strings{"pip", "install"} : Strings();
      step.source = fmt::format("{}:{}", JoinPath(like.folder, "noxfile.py"),
                                std::ranges::count(text_.substr(0, at), '\n') + 1);
      AddArguments(at, /*follow_names=*/true, step.words);
      if (!step.words.empty()) steps.push_back(std::move(step));
    }
    return steps;
  }

  // Those from `at` to the bracket that closes the list.
  void AddArguments(size_t at, bool follow_names, Strings& words) const {
    int depth = 0;
    for (size_t end = at; end < code_.size() && depth >= 0; ++end) {
      const std::string_view letter = std::string_view(code_).substr(end, 1);
      depth += Contains("([{", letter) ? 1 : Contains(")]}", letter) ? -1 : 0;
      if (depth > 0 || (depth == 0 && letter != ",")) continue;
      const std::string_view code = Trim(std::string_view(code_).substr(at, end - at));
      if (!code.empty())
        AddArgument(static_cast<size_t>(code.begin() - code_.data()), code.size(), follow_names,
                    words);
      at = end + 1;
    }
  }

  void AddArgument(size_t at, size_t size, bool follow_names, Strings& words) const {
    static const LazyRE2 kString = {R"re(["']([^"']*)["'])re"};
    static const LazyRE2 kName = {R"(\*?(\w+))"};
    const std::string text = text_.substr(at, size);
    std::string value;
    if (RE2::FullMatch(text, *kString, &value)) {
      words.push_back(value);
    } else if (const size_t groups = text.find("dependency_groups("); groups != text.npos) {
      Strings names;
      AddArguments(at + text.find('(', groups) + 1, false, names);
      for (const std::string& name : names) words.push_back("--group=" + name);
    } else if (follow_names && RE2::FullMatch(text, *kName, &value)) {
      re2::StringPiece start;
      const RE2 assignment(R"((?m)^\s*)" + value + R"re( *(?::[^=\n]*)?= *([\[(]|"+))re");
      if (!RE2::PartialMatch(code_, assignment, &start)) return;
      const auto begin = static_cast<size_t>(start.begin() - code_.data());
      if (start[0] == '"') return AddArgument(begin, start.size(), false, words);
      AddArguments(begin + 1, false, words);
    }
  }

  std::string text_;
  std::string code_;  // The same, with comments blanked and each string made of quotes.
};

}  // namespace

Steps NoxSteps(const FileTree& tree, const Step& like, const Strings& names) {
  constexpr size_t kLongest = 100'000;
  const std::string text = DecodeSavedText(ContentOf(tree, JoinPath(like.folder, "noxfile.py")));
  return text.empty() ? Steps() : Noxfile(text.substr(0, kLongest) + '\n').Read(like, names);
}

}  // namespace patchvet::python
