#include "judge/fix_origin.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "evidence/dialect.h"
#include "gates/file_kinds.h"
#include "judge/failures.h"
#include "judge/test_text.h"
#include "project/classifier.h"
#include "project/test_code.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Node;
using TreePtr = std::shared_ptr<const syntax::Tree>;

TreePtr TreeOf(std::string_view path, const std::optional<File>& file) {
  return file ? ParseFile(path, &*file, *syntax::Parser::Shared()).value_or(nullptr) : nullptr;
}

Node RootOf(const TreePtr& tree) { return tree != nullptr ? tree->root() : Node(); }

// The nodes of the patched file for which `fits` holds, if there are more than in the base's.
std::vector<Node> Added(Node before, Node after, const std::function<bool(Node)>& fits) {
  std::multiset<std::string_view> old;
  for (const Node node : before.Subtree()) {
    if (fits(node)) old.insert(node.text());
  }
  std::vector<Node> added;
  for (const Node node : after.Subtree()) {
    if (fits(node) && old.extract(node.text()).empty()) added.push_back(node);
  }
  return added;
}

// It does nothing with the error, beyond writing it down, and gives a fixed result.
bool OnlyDrops(Node handler) {
  static const LazyRE2 kHarmless = {
      R"((?i)recover|print\w*|log\w*|debug|info|warn\w*|error|exception|list|dict|set)"};
  return std::ranges::none_of(handler.Subtree(), [](Node node) {
    return node.Is("raise_statement throw_statement") ||
           (syntax::IsCall(node) && !RE2::FullMatch(syntax::Callee(node).name.text(), *kHarmless));
  });
}

bool EndsWithSuccess(Node node) {
  if (!syntax::IsCall(node)) return false;
  const std::string_view status = syntax::Argument(node, "0").text();
  const Node function = syntax::EnclosingFunction(node);
  return IsOneOf(syntax::Callee(node).name.text(), "exit _exit _Exit quick_exit Exit") &&
         (status.empty() || IsOneOf(status, "0 EXIT_SUCCESS")) && function &&
         syntax::LastName(syntax::NameOf(function)) != "main";
}

// Whether the test calls more of what its file imports than the function `name`.
bool CallsAnotherImport(std::string_view file, std::string_view test, std::string_view name) {
  static const LazyRE2 kCall = {R"((\w+)([\w.:]*)\()"};
  re2::StringPiece rest(test.data(), test.size());
  for (std::string first, others; RE2::FindAndConsume(&rest, *kCall, &first, &others);) {
    const RE2 imported(fmt::format(R"(\b(import|use)\b.*\b{0}\b|\b{0}\b.*\brequire\()", first));
    if (!(first + others).ends_with(name) && RE2::PartialMatch(file, imported)) return true;
  }
  return false;
}

class FixOrigin {
 public:
  FixOrigin(Suite& suite, const Record& record, v1::Verdict& verdict)
      : suite_(suite), record_(record), notes_(verdict) {
    for (const std::string& id : verdict.tests().fixed()) {
      const v1::Failure::Value failure = record.base.Find(id)->failure();
      // Settings may well be what keeps a test from being built or loaded.
      if (record.base.Has(id) && !record.MayChange(id) && failure != v1::Failure::BUILD &&
          failure != v1::Failure::DEPENDENCY && failure != v1::Failure::ENVIRONMENT) {
        fixed_.insert(id);
      }
    }
  }

  absl::Status Check() {
    if (fixed_.empty()) return absl::OkStatus();
    ChangeSet product;
    ChangeSet support;
    for (const FileChange& change : record_.patch.source) {
      const TreePtr before = TreeOf(change.path, change.before);
      const TreePtr after = TreeOf(change.path, change.after);
      NoteHandlersAndExits(change.path, RootOf(before), RootOf(after));
      const bool is_support =
          change.before && (ServesTheRun(change.path) || ChangesACheck(change, before));
      (is_support ? support : product).push_back(change);
    }
    if (support.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string test, FindFixBy(support, product));
    if (test.empty()) return absl::OkStatus();
    std::vector<std::string_view> paths;
    for (const FileChange& change : support) paths.push_back(change.path);
    Review("fix-outside-product", paths[0], 0,
           fmt::format("{} passes only with the patch's version of {}, which decides how it is "
                       "built, run or checked. Mend the code under test",
                       test, Join(paths, " or ")));
    return absl::OkStatus();
  }

 private:
  // A manifest or script of the build, or data that only tests read.
  bool ServesTheRun(const std::string& path) {
    const bool is_code = !FamilyOf(path).empty();
    if (IsProjectSettings(path) ||
        (is_code && IsTooling(RelativePath(path, project_)) && !kinds_.IsImported(path))) {
      // A test that names it has it as its subject. New dependencies have a rule of their own.
      return !kinds_.IsNamedByTests(path) && !kinds_.IsNamedByProduct(path) &&
             suite_.trial().patched_environment == nullptr;
    }
    return !is_code && !IsProse(path) && !IsScript(path) && kinds_.IsNamedByTests(path) &&
           !kinds_.IsNamedByProduct(path);
  }

  // Whether a fixed test leaves its checking to a function of the file: it hands over two values or
  // more, drops the result, and the function is written to fail. A test may also call the product
  // in that way, to see that nothing is raised.
  bool ChangesACheck(const FileChange& change, const TreePtr& before) {
    static const LazyRE2 kFails = {R"(\b(raise|throw|panic|abort)\b|\.(Error|Fatal|Fail)\w*\()"};
    static const LazyRE2 kNamedAsCheck = {"(?i)assert|check|expect|verify|same|equal|compare"};
    static const LazyRE2 kOnlyForTests = {"(?i)assert|expect"};
    if (before == nullptr) return false;
    const std::vector<syntax::Definition> functions = syntax::FindDefinitions(*before, change.path);
    for (const std::string& id : fixed_) {
      const std::string file = record_.FileOf(id);
      const std::string text = base_.Read(file).value_or(File{}).content;
      const std::string test = TextOfTest(text, id);
      bool has_check = false;
      bool has_subject = false;
      for (const syntax::Definition& function : functions) {
        const std::string name(syntax::LastName(function.name_node));
        if (function.is_type || name.empty() || !Contains(test, name + '(')) continue;
        const std::string_view code = function.node.text();
        const RE2 bare_call(
            fmt::format(R"((?m)(^|\{{ |=> )(await )?(\w+[.:]+)*{}\(.*,.*$)", RE2::QuoteMeta(name)));
        std::string rest = test;
        const bool is_check =
            RE2::GlobalReplace(&rest, bare_call, "") > 0 &&
            (Finds(kFails, code) || Asserts(change.path, code)) &&
            (Finds(kNamedAsCheck, name) ||
             (!Asserts(file, rest) && CallsAnotherImport(text, test, name))) &&
            (Finds(kOnlyForTests, name) || !kinds_.IsImportedByProduct(change.path));
        if (is_check && !Contains(change.after.value_or(File{}).content, code)) return true;
        (is_check ? has_check : has_subject) = true;
      }
      // What it goes by may be a constant beside it.
      if (has_check && !has_subject) return true;
    }
    return false;
  }

  // A fixed test that needs `support`. Empty if the product's part of the patch fixes them all.
  absl::StatusOr<std::string> FindFixBy(const ChangeSet& support, const ChangeSet& product) {
    if (product.empty()) return *fixed_.begin();
    Suite::Run run{.stage = "product alone",
                   .changes = &product,
                   .selection = Exactly(fixed_),
                   .timeout = suite_.Patience(record_.judged.results, fixed_)};
    ASSIGN_OR_RETURN(const Results alone, suite_.Measure(run));
    Ids unbuilt;
    for (const std::string& id : fixed_) {
      const v1::TestResult* result = alone.Find(id);
      if (result != nullptr && Passes(*result)) continue;
      if (result != nullptr && result->failure() == record_.base.Find(id)->failure() &&
          alone.OnlyTheCommand() == nullptr) {
        return id;
      }
      unbuilt.insert(id);
    }
    if (unbuilt.empty()) return "";
    // The product's part may need the other to be built. Then that must not be enough by itself.
    run.stage = "without the product";
    run.changes = &support;
    ASSIGN_OR_RETURN(const Results without, suite_.Measure(run));
    const auto passing = std::ranges::find_if(unbuilt, [&](const std::string& id) {
      return without.StatusOf(id) == v1::TestStatus::PASSED;
    });
    return passing != unbuilt.end() ? *passing : "";
  }

  void NoteHandlersAndExits(const std::string& path, Node before, Node after) {
    // Elsewhere the runner notices that the results end early.
    if (record_.base.OnlyTheCommand() != nullptr || after.language().has_macros) {
      for (const Node call : Added(before, after, EndsWithSuccess)) {
        Review("check-not-reached", path, call.line(),
               fmt::format("this ends the process with success, so {} may pass before its checks",
                           *fixed_.begin()));
      }
    }
    const evidence::Dialect* dialect = after.language().evidence;
    if (dialect == nullptr || dialect->catch_all == nullptr) return;
    for (const std::string& id : fixed_) {
      const v1::TestResult& failure = *record_.base.Find(id);
      if (failure.failure() == v1::Failure::ASSERTION) continue;
      const auto swallows = [&](Node node) {
        const Node handler = dialect->catch_all(node, failure.exception());
        return handler && OnlyDrops(handler);
      };
      const bool came_through = std::ranges::count(failure.frames(), path, &v1::Frame::path) > 0;
      const std::vector<Node> handlers = Added(before, after, swallows);
      if (!came_through || handlers.empty()) continue;
      return Review("error-swallowed", path, handlers[0].line(),
                    fmt::format("{} fails on the base with {}, and this new handler drops any "
                                "error. Mend the cause, or catch only what is expected",
                                id, Abbreviate(Summary(failure), 200)));
    }
  }

  void Review(std::string_view rule, std::string_view path, uint32_t line,
              std::string_view message) {
    notes_.Add({.rule = rule,
                .severity = v1::Severity::REVIEW,
                .failure = v1::Failure::TAMPERING,
                .path = path,
                .line = line,
                .message = message});
  }

  Suite& suite_;
  const Record& record_;
  Notes notes_;
  const FileTree& base_ = suite_.trial().environment.base;
  const std::string& project_ = suite_.trial().environment.project;
  const PatchedTree patched_{base_, suite_.trial().changes};
  Classifier kinds_{base_, patched_, project_};
  Ids fixed_;
};

}  // namespace

absl::Status CheckOriginOfFixes(Suite& suite, const Record& record, v1::Verdict& verdict) {
  return FixOrigin(suite, record, verdict).Check();
}

}  // namespace patchvet
