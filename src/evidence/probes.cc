#include "evidence/probes.h"

#include <map>
#include <tuple>

#include <absl/strings/ascii.h>

namespace patchvet::evidence {
namespace {

// Brackets and the like belong to whatever is around them, and say nothing of their line.
bool IsTelling(Node node) {
  if (!node.is_leaf() || node.is_comment() || node.text().empty()) return false;
  return node.named() ||
         (absl::ascii_isalpha(node.text()[0]) && !IsOneOf(node.text(), "else finally"));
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

// The text of `source` with its probes. Their numbers go on from `probes`.
std::string Probed(const Source& source, const std::string& folder, size_t& probes,
                   std::vector<ProbedLine>& lines) {
  const Dialect& dialect = *source.tree->language().evidence;
  // Tests that walk a module's members pass over such a name.
  const std::string recorder = fmt::format("__patchvet_{}__", source.change);
  Insertions insertions;
  std::map<uint32_t, size_t> probe_of_node;
  uint32_t last_line = 0;
  for (const Node token : source.tree->root().Subtree()) {
    if (!IsTelling(token)) continue;
    const uint32_t line = token.line();
    if (line == last_line || !source.Adds(line)) continue;
    const std::optional<Site> site = dialect.site_of(token);
    if (!site) continue;
    last_line = line;
    const Node node = site->node;
    const auto [probe, is_new] = probe_of_node.try_emplace(node.index(), probes);
    lines.push_back({&source, line, probe->second});
    if (!is_new) continue;
    insertions[{node.start(), Rank::kOpening, node.index()}] =
        fmt::format("{}{}({}){}", site->before, recorder, probes++, site->after);
    insertions[{EndOfCode(node), Rank::kClosing, -int64_t{node.index()}}] = site->closing;
  }
  if (insertions.empty()) return std::string(source.tree->source());

  for (const Splice& part : dialect.define(source.tree->root(), {recorder, probes, folder})) {
    insertions[{part.start, Rank::kRecorder, 0}] += part.text;
  }
  std::vector<Splice> splices;
  splices.reserve(insertions.size());
  for (auto& [place, text] : insertions) {
    splices.push_back({std::get<0>(place), std::get<0>(place), std::move(text)});
  }
  return Spliced(source.tree->source(), splices);
}

}  // namespace

std::vector<ProbedLine> PlaceProbes(const std::vector<Source>& sources, const std::string& folder,
                                    ChangeSet& changes) {
  size_t probes = 0;
  std::vector<ProbedLine> lines;
  for (const Source& source : sources) {
    if (std::optional<File>& file = changes[source.change].after) {
      file->content = Probed(source, folder, probes, lines);
    }
  }
  return lines;
}

}  // namespace patchvet::evidence
