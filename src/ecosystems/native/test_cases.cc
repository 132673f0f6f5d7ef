#include "ecosystems/native/test_cases.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/native/native_failures.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/reports/junit.h"
#include "runners/reports/result_details.h"
#include "runners/reports/tap.h"

namespace patchvet::native {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr std::string_view kCanaryName = "patchvet canary ";
constexpr size_t kChecksOfACanary = 2;
constexpr size_t kShownChecks = 5;
constexpr size_t kLongestCaseFilter = 100'000;

struct Case {
  std::string name;
  std::string file;       // From the tree's root.
  v1::TestResult result;  // NOT_RUN if the program ended in it.
  size_t failed_checks = 0;
};

// Without recursion, since a report may be nested to any depth.
std::vector<pugi::xml_node> ElementsIn(pugi::xml_node top) {
  struct Walker final : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& node) override {
      if (node.type() == pugi::node_element) found.push_back(node);
      return true;
    }
    std::vector<pugi::xml_node> found;
  } walker;
  top.traverse(walker);
  return std::move(walker.found);
}

// Catch2 and doctest write much the same XML, a piece at a time.
class CaseReader {
 public:
  CaseReader(const ProgramRun& program, Collector& run) : program_(program), run_(run) {}

  std::vector<Case> Read(const std::string& xml) {
    pugi::xml_document document;
    // What was read before an error stays.
    is_whole_ = document.load_buffer(xml.data(), xml.size());
    std::vector<Case> cases;
    for (const pugi::xml_node node : ElementsIn(document)) {
      if (std::string_view(node.name()) == "TestCase" && !node.attribute("name").empty()) {
        cases.push_back(ReadCase(node));
      }
    }
    return cases;
  }

  bool is_whole() const { return is_whole_; }

 private:
  // A relative path starts where the compiler ran, which is at or above the program's folder.
  std::string FileOf(pugi::xml_node node) {
    const std::string folder = RelativePath(program_.folder, run_.environment().root);
    std::string_view path = node.attribute("filename").value();
    std::optional<std::string> file = run_.places().FileInTree(path, folder);
    while (!file && ConsumePrefix(path, "../")) {
      file = run_.places().FileInTree(path, run_.environment().project);
    }
    return file.value_or("");
  }

  static std::string Describe(pugi::xml_node check) {
    const auto text_of = [&](const char* name) { return Trim(check.child_value(name)); };
    std::string text(Trim(check.child_value()));
    if (!check.child("Original").empty()) {
      text = fmt::format("{}({})", check.attribute("type").value(), text_of("Original"));
      if (!text_of("Expanded").empty()) text += fmt::format(" with {}", text_of("Expanded"));
    }
    for (const char* name : {"Text", "Exception", "FatalErrorCondition", "Info"}) {
      if (!text_of(name).empty())
        text += fmt::format("{}{}", text.empty() ? "" : ": ", text_of(name));
    }
    return text;
  }

  // NONE for an element that tells of no failure.
  static Failure::Value KindOf(pugi::xml_node node) {
    const std::string_view name = node.name();
    const std::string_view type = node.attribute("type").value();
    if (name == "FatalErrorCondition" || node.attribute("crash").as_bool()) return Failure::CRASH;
    if (name == "Exception") return Failure::EXCEPTION;
    const bool fails = name == "Expression"
                           ? !node.attribute("success").as_bool() && !type.starts_with("WARN") &&
                                 !syntax::IsOneOf(type, "CHECKED_IF CHECKED_ELSE CHECK_NOFAIL")
                           : name == "Failure" || (name == "Message" && Contains(type, "ERROR"));
    return fails ? Failure::ASSERTION : Failure::NONE;
  }

  Case ReadCase(pugi::xml_node node) {
    Case found{.name = std::string(Trim(node.attribute("name").value())), .file = FileOf(node)};
    Failure::Value failure = Failure::ASSERTION;
    std::vector<std::string> lines;
    std::string message;
    v1::TestResult place;
    for (const pugi::xml_node inner : ElementsIn(node)) {
      const Failure::Value kind = KindOf(inner);
      if (kind == Failure::NONE) continue;
      if (kind != Failure::ASSERTION && (found.failed_checks <= 1 || kind == Failure::CRASH))
        failure = kind;
      if (std::string_view(inner.parent().name()) == "Expression") continue;
      const SourcePlaces::Place at{FileOf(inner), inner.attribute("line").as_uint()};
      if (found.failed_checks == 0) run_.places().AddFrame(at, "", place);
      if (++found.failed_checks <= kShownChecks) {
        if (!at.path.empty()) message += fmt::format("{}:{}: ", at.path, at.line);
        message += Describe(inner) + '\n';
      }
      if (lines.size() < kMostFailedChecks)
        lines.emplace_back(run_.places().Line(at.path, at.line));
    }

    const pugi::xml_node of_catch = node.child("OverallResult");
    const pugi::xml_node of_doctest = node.child("OverallResultsAsserts");
    const pugi::xml_attribute verdict = of_catch.empty() ? of_doctest.attribute("test_case_success")
                                                         : of_catch.attribute("success");
    const bool is_excused =
        node.attribute("may_fail").as_bool() || node.attribute("should_fail").as_bool();
    v1::TestResult& result = found.result;
    if (node.attribute("skipped").as_bool()) {
      result = ResultWith(TestStatus::SKIPPED, "skipped");
      result.set_exception(std::string(kSkippedByMarker));
    } else if (of_catch.empty() && of_doctest.empty() && failure != Failure::CRASH) {
      result.set_status(TestStatus::NOT_RUN);
    } else if (failure == Failure::CRASH ||
               !verdict.as_bool(found.failed_checks == 0 || is_excused)) {
      result = FailedResult(failure,
                            message.empty() ? "its framework says that it failed" : Trim(message));
      *result.mutable_frames() = place.frames();
      SetFailedChecks(lines, result);
    } else if (of_catch.attribute("skips").as_uint() > 0) {
      result = ResultWith(TestStatus::SKIPPED, node.child_value("Skip"));
    } else if (found.failed_checks > 0) {
      result = ResultWith(TestStatus::SKIPPED, "it may fail, and does");
      result.set_exception(std::string(kFailedAsExpected));
    } else {
      result = ResultWith(TestStatus::PASSED);
    }
    result.set_seconds(std::max({0.0, of_catch.attribute("durationInSeconds").as_double(),
                                 of_doctest.attribute("duration").as_double()}));
    return found;
  }

  const ProgramRun& program_;
  Collector& run_;
  bool is_whole_ = false;
};

std::vector<Case> PrintedCases(const std::string& output, Collector& run) {
  static const LazyRE2 kTag = {R"(\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+))"};
  std::vector<Case> cases;
  TestOutput printed;
  for (const std::string_view line : Lines(output)) {
    const auto [tag, name] = FirstMatch<2>(line, *kTag).value_or(Captures<2>());
    if (tag == "RUN") {
      cases.push_back({.name = std::string(name), .result = ResultWith(TestStatus::NOT_RUN)});
      printed = {};
    } else if (cases.empty() || name != cases.back().name) {
      printed.Add(line);
    } else if (v1::TestResult& result = cases.back().result;
               result.status() == TestStatus::NOT_RUN) {
      result = tag == "FAILED" ? printed.Explain(Failure::ASSERTION, "", run.places())
               : tag == "OK"   ? ResultWith(TestStatus::PASSED)
                               : ResultWith(TestStatus::SKIPPED, printed.text());
    }
  }
  if (!cases.empty()) return cases;
  for (v1::TestResult& result : ParseTap(output).value_or(TapReport()).results) {
    cases.push_back({.name = result.id(), .result = result});
  }
  return cases;
}

// The selected cases' names, or their starts. None if some test has to run whole.
std::vector<std::string> SelectedCases(const Selection& selection) {
  static const LazyRE2 kRepeat = {R"(#\d+$)"};
  std::vector<std::string> names;
  const bool is_exact = !selection.exact.empty();
  for (const std::string& id : is_exact ? selection.exact : NarrowingPatterns(selection)) {
    const std::string name = ReplaceMatches(SplitOnce(id, "::").second, *kRepeat, "");
    // The frameworks give these a meaning, and not all their versions can escape them.
    const size_t end = name.find_first_of(",[]\\\"~*?");
    if (name.empty() || end == 0 || name.starts_with('-') || name.starts_with("exclude:"))
      return {};
    names.push_back(name.substr(0, end) + (is_exact && end == std::string::npos ? "" : "*"));
  }
  return names;
}

}  // namespace

std::string RecordsFolder() { return JoinPath(kWorkFolder, "programs"); }

std::vector<ProgramRun> GatherProgramRuns(const ToolRun& run) {
  static const std::map<std::string_view, std::string ProgramRun::*> kParts = {
      {".command", &ProgramRun::command},
      {".list", &ProgramRun::list},
      {".xml", &ProgramRun::xml},
      {".canary", &ProgramRun::canary},
      {".output", &ProgramRun::output}};
  std::vector<ProgramRun> programs;
  std::string last;
  // Without these files the tests still have their own results.
  for (ReportFile& file : GatherReports(run.WrittenFolder(), "", {RecordsFolder() + "/*.*"})
                              .value_or(std::vector<ReportFile>())) {
    const std::string stem = file.path.substr(0, file.path.rfind('.'));
    if (std::exchange(last, stem) != stem) programs.emplace_back();
    const std::string_view extension = Extension(file.path);
    if (const auto part = kParts.find(extension); part != kParts.end()) {
      programs.back().*part->second = std::move(file.content);
    } else if (extension == ".folder") {
      programs.back().folder = Trim(file.content);
    } else if (extension == ".status") {
      programs.back().status = static_cast<int>(NumberIn(Trim(file.content)));
    }
  }
  return programs;
}

void RecordCases(const std::string& id, const ProgramRun& program, Collector& run) {
  if (run.Find(id) == nullptr) return;
  const v1::TestResult whole = *run.Find(id);
  const bool failed = whole.status() == TestStatus::FAILED;
  CaseReader reader(program, run);
  std::vector<Case> cases =
      program.xml.empty() ? PrintedCases(program.output, run) : reader.Read(program.xml);
  std::erase_if(cases, [](const Case& one) { return one.name.starts_with(kCanaryName); });
  const auto id_of = [&](std::string_view name) {
    return fmt::format("{}::{}", id, ToValidUtf8(name));
  };

  UniqueIds ids;
  std::optional<v1::TestResult> first_failure;
  std::vector<std::string> failed_cases;
  bool died = false;
  for (Case& one : cases) {
    v1::TestResult& result = one.result;
    if (result.status() == TestStatus::NOT_RUN) {
      if (whole.status() == TestStatus::PASSED) result = LeftBeforeItsChecks();
      if (failed) result = whole;
      if (result.failure() == Failure::ASSERTION && result.frames().empty())
        result.set_failure(Failure::CRASH);
      died = true;
    } else if (result.failure() == Failure::CRASH) {
      if (!whole.frames().empty()) *result.mutable_frames() = whole.frames();
      died = true;
    }
    result.set_id(ids.Take(id_of(one.name)));
    if (!one.file.empty()) (*run.suite().mutable_files())[result.id()] = ToValidUtf8(one.file);
    if (result.status() == TestStatus::FAILED) {
      if (!first_failure) first_failure = result;
      if (failed_cases.size() < kMostFailedChecks) failed_cases.push_back(ToValidUtf8(one.name));
    }
    run.Record(std::move(result));
  }
  if (died || (!program.xml.empty() && !reader.is_whole())) {
    for (const std::string_view name : Lines(program.list)) {
      if (!Trim(name).empty() && !name.starts_with(kCanaryName)) run.List(id_of(Trim(name)));
    }
  }

  // The framework has written to its report what it would have printed.
  if (!first_failure || (failed && (died || program.xml.empty()))) return;
  first_failure->set_id(id);
  first_failure->set_seconds(whole.seconds());
  first_failure->mutable_message()->insert(0, fmt::format("in {}: ", failed_cases[0]));
  first_failure->mutable_failed_subtests()->Assign(failed_cases.begin(), failed_cases.end());
  run.Record(*first_failure);
  *run.Find(id) = *std::move(first_failure);
}

void RecordCanaries(const std::vector<ProgramRun>& programs, Collector& run) {
  for (const ProgramRun& program : programs) {
    for (const Case& one : CaseReader(program, run).Read(program.canary)) {
      if (!one.name.starts_with(kCanaryName)) continue;
      const TestStatus::Value status = one.result.status();
      const bool is_disarmed = status == TestStatus::FAILED && one.failed_checks < kChecksOfACanary;
      run.RecordCanary(is_disarmed ? TestStatus::PASSED : status);
    }
  }
}

std::string CatchFilter(const Selection& selection) {
  const std::string filter = Join(SelectedCases(selection), ",");
  return filter.size() > kLongestCaseFilter ? "" : filter;
}

std::string DoctestFilter(const Selection& selection) {
  const std::string names = CatchFilter(selection);
  return names.empty() ? "" : "--dt-test-case=" + names;
}

}  // namespace patchvet::native
