#include "runners/reports/junit.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <pugixml.hpp>

#include "base/text.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr size_t kMostCases = 1'000'000;
// Each node takes about 64 bytes, however few it takes in the file.
constexpr ptrdiff_t kMostTags = 8'000'000;
constexpr size_t kDeepestSuite = 64;
constexpr size_t kLongestJunitName = 2000;
constexpr size_t kLongestJunitMessage = 4000;
constexpr size_t kLongestDetails = 32000;

std::string_view Attribute(pugi::xml_node node, const char* name) {
  return node.attribute(name).value();
}

// A writer splits its text into several CDATA sections where it holds "]]>".
std::string TextOf(pugi::xml_node node) {
  std::string text;
  for (const pugi::xml_node part : node.children()) text += part.value();
  return text;
}

// Surefire writes "1,234.5", and some writers follow a locale that has "0,5".
double Seconds(std::string_view written) {
  std::string text(written.substr(0, 40));
  if (Contains(text, ".")) std::erase(text, ',');
  std::ranges::replace(text, ',', '.');
  double seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return std::isfinite(seconds) && seconds > 0 ? seconds : 0;
}

std::string_view WithoutStack(std::string_view text) {
  return Trim(text.substr(0, std::min(text.find("\n    at "), text.find("\n\tat "))));
}

Failure::Value KindOf(pugi::xml_node element, std::string_view message) {
  const std::string type = AsciiLower(Attribute(element, "type"));
  if (message == "Timeout" || Contains(type, "testtimeout") || Contains(type, "testtimedout")) {
    return Failure::TIMEOUT;
  }
  for (const std::string_view crash : {"SEGFAULT", "ILLEGAL", "NUMERICAL", "Subprocess aborted"}) {
    if (message == crash) return Failure::CRASH;
  }
  if (Contains(type, "assert") || Contains(type, "comparison")) return Failure::ASSERTION;
  if (std::string_view(element.name()) == "error") return Failure::EXCEPTION;
  // Gradle, pytest and jest-junit call every exception a failure.
  const std::string thrown =
      type.empty() ? AsciiLower(message.substr(0, message.find_first_of(":\n "))) : type;
  const bool is_exception = (thrown.ends_with("error") || thrown.ends_with("exception")) &&
                            thrown != "error" && !Contains(thrown, "assert");
  return is_exception ? Failure::EXCEPTION : Failure::ASSERTION;
}

void ReadFailures(pugi::xml_node node, JunitCase& test) {
  v1::TestResult& result = test.result;
  std::string messages;
  for (const pugi::xml_node child : node.children()) {
    const std::string_view kind = child.name();
    if (kind != "failure" && kind != "error") continue;
    const std::string text = TextOf(child);
    std::string_view message = Trim(Attribute(child, "message"));
    if (message.empty()) message = WithoutStack(text);
    if (result.status() != TestStatus::FAILED) {
      result.set_status(TestStatus::FAILED);
      result.set_failure(KindOf(child, message));
      result.set_exception(Abbreviate(Attribute(child, "type"), 200));
    }
    if (messages.size() < kLongestJunitMessage) messages.append(message).append("\n");
    if (test.details.size() < kLongestDetails) test.details.append(text).append("\n");
    if (test.failures.size() < kMostFailedChecks) test.failures.push_back(Abbreviate(text, 2000));
  }
  result.set_message(Abbreviate(Trim(messages), kLongestJunitMessage));
  test.details = Abbreviate(Trim(test.details), kLongestDetails);
}

void ReadStatus(pugi::xml_node node, JunitCase& test) {
  v1::TestResult& result = test.result;
  result.set_status(TestStatus::PASSED);
  result.set_failure(Failure::NONE);
  ReadFailures(node, test);
  if (result.status() == TestStatus::FAILED) return;

  const std::string status = AsciiLower(Attribute(node, "status"));
  const std::string_view outcome = Attribute(node, "result");
  const pugi::xml_node skipped = node.child("skipped");
  const std::string_view why = Attribute(skipped, "message");
  result.set_message(Abbreviate(why, kLongestJunitMessage));
  // CTest writes `skipped` also for what it counts as failed: a missing program or fixture.
  const bool could_not_start = status == "notrun" && outcome.empty() && !why.empty() &&
                               !why.starts_with("SKIP_") && why != "Disabled";
  if (could_not_start || status.starts_with("fail") || status == "error") {
    result.set_status(TestStatus::FAILED);
    result.set_failure(why == "Unable to find executable" ? Failure::BUILD : Failure::EXCEPTION);
  } else if (!skipped.empty() || status == "notrun" || status == "disabled" ||
             status == "skipped" || outcome == "skipped" || outcome == "suppressed") {
    result.set_status(TestStatus::SKIPPED);
    if (Attribute(skipped, "type").ends_with(".xfail")) {
      result.set_exception(std::string(kFailedAsExpected));
    } else if (status == "disabled" || outcome == "suppressed") {
      result.set_exception(std::string(kSkippedByMarker));
    }
  }
}

JunitCase ReadCase(pugi::xml_node node, const std::string& suites) {
  JunitCase test;
  test.classname = Abbreviate(Trim(Attribute(node, "classname")), kLongestJunitName);
  test.name = Abbreviate(Trim(Attribute(node, "name")), kLongestJunitName);
  // node:test calls every class "test", and nests its suites.
  const bool has_class = !test.classname.empty() && test.classname != "test";
  const std::string& owner = has_class ? test.classname : suites;
  test.result.set_id(owner.empty() || owner == test.name ? test.name
                     : test.name.empty()                 ? owner
                                                         : owner + "::" + test.name);
  if (test.classname.empty()) test.classname = suites;
  test.result.set_seconds(Seconds(Attribute(node, "time")));
  const std::string_view file = Attribute(node, "file");
  test.file = Abbreviate(file.empty() ? Attribute(node.parent(), "file") : file, kLongestJunitName);
  test.line = node.attribute("line").as_uint();
  ReadStatus(node, test);
  if (test.result.status() != TestStatus::PASSED) {
    const std::string output = TextOf(node.child("system-out")) + TextOf(node.child("system-err"));
    test.output = Abbreviate(Trim(output), kLongestDetails);
  }
  return test;
}

absl::Status ReadSuite(pugi::xml_node suite, const std::string& suites, size_t depth,
                       std::vector<JunitCase>& cases) {
  if (depth > kDeepestSuite) return InvalidArgument("its suites are nested too deeply");
  for (const pugi::xml_node child : suite.children()) {
    const std::string_view kind = child.name();
    if (kind == "testcase") {
      if (cases.size() == kMostCases) return InvalidArgument("it has over {} tests", kMostCases);
      cases.push_back(ReadCase(child, suites));
    } else if (kind == "testsuites") {
      RETURN_IF_ERROR(ReadSuite(child, suites, depth + 1, cases));
    } else if (kind == "testsuite") {
      const std::string inner =
          fmt::format("{}{}{}", suites, suites.empty() ? "" : "::", Trim(Attribute(child, "name")));
      RETURN_IF_ERROR(ReadSuite(child, Abbreviate(inner, kLongestJunitName), depth + 1, cases));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<JunitCase>> ParseJunit(std::string_view xml) {
  if (std::ranges::count(xml, '<') > kMostTags) return InvalidArgument("it has too many elements");
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
  if (!parsed) return InvalidArgument("it is not XML: {}", AsciiLower(parsed.description()));
  const std::string_view root = document.document_element().name();
  if (root != "testsuites" && root != "testsuite") {
    return InvalidArgument("it is not JUnit XML: its root is <{}>", Abbreviate(root, 60));
  }
  std::vector<JunitCase> cases;
  RETURN_IF_ERROR(ReadSuite(document, "", 0, cases));
  return cases;
}

}  // namespace patchvet
