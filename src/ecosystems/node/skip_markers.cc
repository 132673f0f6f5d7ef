#include "ecosystems/node/skip_markers.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/captures.h"
#include "runners/reports/result_details.h"
#include "runners/test_runner.h"

namespace patchvet::node {
namespace {

// By name, whether each test or suite of that name is declared as skipped. One that is also
// declared plainly stands in the two branches of a condition.
using Markers = std::map<std::string, bool, std::less<>>;

Markers MarkersIn(const std::string& source) {
  static const LazyRE2 kDeclaration = {
      R"re((?m)^[ \t]*((?:await )?(?:t\.)?x?(?:it|test|tape|specify|describe|context|suite)(?:\.\w+)*))re"
      R"re(\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`)\s*(\)|,\s*\{[^{}]*\}|,))re"};
  static const LazyRE2 kByFunction = {R"(^x|\.(skip|todo)\b)"};
  static const LazyRE2 kByOption = {R"(^\)|\bskip: *(true|"[^"]+"|'[^']+')\s*[,}])"};
  Markers markers;
  for (const auto& [function, in_double, in_single, in_backticks, options] :
       AllMatches<5>(source, *kDeclaration)) {
    const std::string name = fmt::format("{}{}{}", in_double, in_single, in_backticks);
    markers.try_emplace(name, true).first->second &=
        RE2::PartialMatch(function, *kByFunction) || RE2::PartialMatch(options, *kByOption);
  }
  return markers;
}

}  // namespace

void NoteSkipMarkers(const FileTree& tree, const std::string& project, runners::SuiteRun& suite) {
  static const LazyRE2 kNumber = {R"( #\d+$)"};
  std::map<std::string, Markers> by_file;
  ForEachResult(suite, [&](v1::TestResult& result) {
    if (result.status() != v1::TestStatus::SKIPPED || !result.exception().empty()) return;
    std::string id = result.id();
    RE2::Replace(&id, *kNumber, "");
    const std::vector<std::string> parts = absl::StrSplit(id, "::");
    const auto [file, is_new] = by_file.try_emplace(NormalPath(JoinPath(project, parts[0])));
    Markers& markers = file->second;
    if (is_new) markers = MarkersIn(tree.Read(file->first).value_or(File{}).content);
    if (std::any_of(parts.begin() + 1, parts.end(), [&](auto& name) { return markers[name]; })) {
      result.set_exception(std::string(kSkippedByMarker));
    }
  });
}

}  // namespace patchvet::node
