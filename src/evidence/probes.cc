#include "evidence/probes.h"

#include <algorithm>
#include <tuple>

#include <absl/strings/ascii.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "runners/run_suite.h"
#include "syntax/functions.h"

namespace patchvet::evidence {
namespace {

constexpr size_t kLongestLogOfCalls = 4 << 20;

// Brackets and the like belong to whatever is around them, and say nothing of their line.
bool IsTelling(Node node) {
  if (!node.is_leaf() || node.is_comment() || node.text().empty()) return false;
  return node.named() ||
         (absl::ascii_isalpha(node.text()[0]) && !IsOneOf(node.text(), "else finally"));
}

std::optional<Site> SiteOfToken(Node node) {
  return IsTelling(node) ? node.language().evidence->site_of(node) : std::nullopt;
}

// A statement without its semicolon takes in the comment after it.
uint32_t EndOfCode(Node node) {
  uint32_t end = node.start();
  for (const Node part : node.Subtree()) {
    if (part.is_leaf() && !part.is_comment() && !part.text().empty()) end = part.end();
  }
  return end;
}

// Insertions at one offset: what ends there goes first, from within; then what starts there.
enum class Rank : uint8_t { kClosing, kRecorder, kOpening };
using Insertions = std::map<std::tuple<uint32_t, Rank, int64_t>, std::string>;

}  // namespace

Probes::Place& Probes::PlaceAt(const std::string& path, const Site& site) {
  return files_[path].try_emplace(site.node.index(), Place{site}).first->second;
}

size_t Probes::Mark(const std::string& path, const Site& site) {
  std::optional<size_t>& probe = PlaceAt(path, site).probe;
  if (!probe) probe = probes_++;
  return *probe;
}

bool Probes::Watch(const std::string& path, Node function, size_t number) {
  const auto own_call = function.language().evidence->own_call;
  const std::optional<std::string> call = own_call != nullptr ? own_call(function) : std::nullopt;
  const std::optional<Site> site = FirstSite(function);
  if (!call || !site) return false;
  PlaceAt(path, *site).watch = fmt::format("{}, {}", number, *call);
  return true;
}

std::string Probes::Text(const Places& places, Recorder recorder) const {
  const syntax::Tree& tree = places.begin()->second.site.node.tree();
  Insertions insertions;
  for (const auto& [index, place] : places) {
    const Site& site = place.site;
    const auto add = [&](const std::string& call) {
      insertions[{site.node.start(), Rank::kOpening, site.node.index()}] +=
          site.before + call + site.after;
      insertions[{EndOfCode(site.node), Rank::kClosing, -int64_t{site.node.index()}}] +=
          site.closing;
    };
    if (place.probe) add(fmt::format("{}({})", recorder.name, *place.probe));
    if (place.watch.empty()) continue;
    recorder.watcher = recorder.name + "watch__";
    add(fmt::format("{}({})", recorder.watcher, place.watch));
  }
  recorder.probes = probes_;
  for (const Splice& part : tree.language().evidence->define(tree.root(), recorder)) {
    insertions[{part.start, Rank::kRecorder, 0}] += part.text;
  }
  std::vector<Splice> splices;
  splices.reserve(insertions.size());
  for (auto& [place, text] : insertions) {
    splices.push_back({std::get<0>(place), std::get<0>(place), std::move(text)});
  }
  return Spliced(tree.source(), splices);
}

absl::StatusOr<ProbedRun> Probes::Run(TestEnvironment environment, const TestRunner& runner,
                                      const RunRequest& request) const {
  if (environment.stop.stop_requested()) return Cancelled();
  const std::string hits = JoinPath(kWorkFolder, "hits");
  const std::string folder = JoinPath(environment.root, hits);
  // Without namespaces the workspace is elsewhere, and only the variable is translated.
  Recorder recorder{.folder = environment.sandbox->get().HasNamespaces() ? folder : "/nonexistent"};
  ChangeSet changes = request.changes;
  size_t number = 0;
  for (const auto& [path, places] : files_) {
    auto change = std::ranges::lower_bound(changes, path, {}, &FileChange::path);
    if (change == changes.end() || change->path != path) {
      ASSIGN_OR_RETURN(const File file, environment.base.Read(path));
      change = changes.insert(change, {path, file, file});
    }
    // Tests that walk a module's members pass over such a name.
    recorder.name = fmt::format("__patchvet_{}__", number++);
    if (std::optional<File>& file = change->after) file->content = Text(places, recorder);
  }

  ProbedRun probed;
  environment.env.push_back(fmt::format("{}={}", kHitsVariable, folder));
  environment.generated.push_back({.path = hits + "/.gitignore", .after = File{.content = "*\n"}});
  environment.generated.push_back({.path = hits + "/plan", .after = File{.content = plan_}});
  environment.after_run = [&](const SandboxedProcess& process) {
    const auto written = OpenBeneath(process.WrittenFolder(), hits, O_RDONLY | O_DIRECTORY);
    if (!written.ok()) return;
    for (std::string& name : NamesIn(written->get())) probed.marks.insert(std::move(name));
    const auto calls = OpenBeneath(written->get(), "calls", O_RDONLY | O_NONBLOCK);
    if (calls.ok()) probed.calls += ReadAll(calls->get(), kLongestLogOfCalls).value_or("");
  };
  ASSIGN_OR_RETURN(probed.run, RunSuite(runner, std::move(environment),
                                        {.changes = changes,
                                         .selection = request.selection,
                                         .timeout = request.timeout,
                                         .build_output = request.build_output}));
  return probed;
}

std::optional<Site> FirstSite(Node scope) {
  const bool is_function = syntax::IsFunction(scope);
  const Node level = is_function ? scope : syntax::EnclosingFunction(scope);
  for (const Node token : (is_function ? scope.Child("body") : scope).Subtree()) {
    std::optional<Site> site = SiteOfToken(token);
    if (site && syntax::EnclosingFunction(site->node) == level) return site;
  }
  return std::nullopt;
}

std::optional<Site> SiteOnLine(const syntax::Tree& tree, uint32_t line) {
  for (const Node token : tree.root().Subtree()) {
    if (IsTelling(token) && token.line() == line) return SiteOfToken(token);
  }
  return std::nullopt;
}

std::vector<ProbedLine> ProbeAddedLines(const std::vector<Source>& sources, Probes& probes) {
  std::vector<ProbedLine> lines;
  for (const Source& source : sources) {
    uint32_t last_line = 0;
    for (const Node token : source.tree->root().Subtree()) {
      if (!IsTelling(token)) continue;
      const uint32_t line = token.line();
      if (line == last_line || !source.Adds(line)) continue;
      if (const std::optional<Site> site = SiteOfToken(token)) {
        last_line = line;
        lines.push_back({&source, line, probes.Mark(source.path, *site)});
      }
    }
  }
  return lines;
}

}  // namespace patchvet::evidence
