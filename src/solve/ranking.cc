#include "solve/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include <absl/strings/ascii.h>

#include "base/path.h"
#include "base/status.h"
#include "base/task_files.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/env_files.h"
#include "project/file_conventions.h"
#include "project/test_names.h"
#include "syntax/language.h"

namespace patchvet::solve {
namespace {

constexpr size_t kLargestFile = 1 << 20;
constexpr size_t kMostBytesRead = 128 << 20;
constexpr size_t kMostRanked = 60;
constexpr std::string_view kCommonWords =
    "a an and are as at be but by for from has have if in into is it its must no not of on or self "
    "should so that the then this to when with";
constexpr std::string_view kDefiningWords =
    "def class function func fn struct enum trait interface type const";
constexpr std::string_view kNeverShown =
    ".env* *.pem *.key .netrc credentials* *.lock *-lock.* *.min.* *.map *.svg *.patch *.diff "
    "vendor third_party AGENTS.md LICEN[CS]E* .git*";

bool IsShown(std::string_view path) {
  const auto is_hidden = [](std::string_view name) { return IsListed(name, kNeverShown); };
  return std::ranges::none_of(Split(path, '/'), is_hidden) && !IsEnvFile(path) &&
         !IsLockFile(path) && !IsInDependencyFolder(path) &&
         ConventionsListing(&FileConventions::credential_files, path) == nullptr;
}

bool IsInWord(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Enough to bring "orders" and "ordering" to "order".
std::string Stem(std::string_view word) {
  std::string stem = AsciiLower(word);
  for (const std::string_view ending : {"ing", "ed", "s", "e"}) {
    if (stem.size() >= ending.size() + 4 && stem.ends_with(ending))
      stem.resize(stem.size() - ending.size());
  }
  return stem;
}

// `visit(term, is_whole, is_defined)`.
void ForEachTerm(std::string_view text, const auto& visit) {
  std::string_view previous;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    while (at < text.size() && IsInWord(text[at])) ++at;
    const std::string_view word = text.substr(start, at - start);
    if (word.size() < 2) continue;
    visit(Stem(word), true, previous.size() <= 9 && syntax::IsOneOf(previous, kDefiningWords));
    previous = word;
    for (size_t part = 0, i = 1; i <= word.size(); ++i) {
      if (i < word.size() && word[i] != '_' &&
          !(absl::ascii_islower(word[i - 1]) && absl::ascii_isupper(word[i])))
        continue;
      if (i - part > 1 && i - part < word.size())
        visit(Stem(word.substr(part, i - part)), false, false);
      part = i < word.size() && word[i] == '_' ? i + 1 : i;
    }
  }
}

struct Document {
  const std::string* path = nullptr;
  double by_name = 0;
  double length = 0;
  std::map<const Terms::value_type*, double> counts;
  double score = 0;
};

Document Describe(const std::string& path, std::string_view project, const Terms& terms,
                  std::string_view mentions) {
  Document document{&path};
  const std::string in_project = RelativePath(path, project);
  const std::string_view name = BaseName(path);
  // A traceback has the path of an installed copy, and an import has dots.
  const std::string tail = JoinPath(BaseName(Parent(in_project)), name);
  std::string module = tail.substr(0, tail.size() - Extension(name).size());
  std::ranges::replace(module, '/', '.');
  if (Contains(name, ".") && Contains(mentions, name)) {
    const bool is_whole = Contains(mentions, in_project);
    document.by_name += is_whole                   ? 100
                        : Contains(mentions, tail) ? 40
                        : name.starts_with('_')    ? 0
                                                   : 10;
  } else if (tail != name && Contains(mentions, module)) {
    document.by_name += 10;
  }
  ForEachTerm(in_project, [&](const std::string& term, bool /*whole*/, bool /*defined*/) {
    if (const auto found = terms.find(term); found != terms.end()) document.counts[&*found] += 4;
  });
  return document;
}

bool IsProse(std::string_view path) { return syntax::LanguageOf(path, "") == nullptr; }

}  // namespace

void AddTerms(std::string_view text, double weight, Terms& terms) {
  ForEachTerm(text, [&](const std::string& term, bool whole, bool /*defined*/) {
    if (!syntax::IsOneOf(term, kCommonWords))
      terms[term] = std::max(terms[term], whole ? weight : weight / 2);
  });
}

Ranking RankFiles(const FileTree& tree, std::string_view project, Terms terms,
                  std::string_view mentions, const std::stop_token& stop) {
  std::vector<Document> documents;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    if (IsShown(RelativePath(path, project)))
      documents.push_back(Describe(path, project, terms, mentions));
  }
  // In case not all of a huge project can be read.
  std::ranges::sort(documents, {}, [](const Document& document) {
    return std::tuple(-document.by_name, -static_cast<double>(document.counts.size()),
                      IsProse(*document.path), document.path);
  });

  size_t bytes = 0;
  std::map<const Terms::value_type*, double> holders;
  std::map<const Terms::value_type*, std::vector<Document*>> definers;
  for (Document& document : documents) {
    if (bytes > kMostBytesRead || stop.stop_requested()) break;
    const File file = tree.Read(*document.path).value_or(File{FileMode::kSymlink});
    bytes += file.content.size();
    if (file.mode == FileMode::kSymlink || file.content.size() > kLargestFile ||
        Contains(file.content, {"\0", 1}) || HoldsGradedTasks(*document.path, file.content))
      continue;
    document.length = 1;
    ForEachTerm(file.content, [&](const std::string& term, bool /*whole*/, bool defined) {
      ++document.length;
      const auto found = terms.find(term);
      if (found == terms.end()) return;
      ++document.counts[&*found];
      if (defined && (definers[&*found].empty() || definers[&*found].back() != &document))
        definers[&*found].push_back(&document);
    });
    for (const auto& [term, count] : document.counts) ++holders[term];
  }

  const auto total = static_cast<double>(std::ranges::count_if(
      documents, [](const Document& document) { return document.length > 0; }));
  const double usual_length =
      std::accumulate(documents.begin(), documents.end(), 0.0,
                      [](double sum, const Document& document) { return sum + document.length; }) /
      std::max(total, 1.0);
  for (auto& term : terms)
    term.second *= std::log(1 + (total - holders[&term] + 0.5) / (holders[&term] + 0.5));
  for (const auto& [term, defining] : definers) {
    for (Document* document : defining)
      document->score += 2 * term->second / static_cast<double>(defining.size());
  }
  std::vector<const Document*> ranked;
  for (Document& document : documents) {
    if (document.length == 0) continue;
    const double damping = 1.2 * (0.4 + 0.6 * document.length / usual_length);
    for (const auto& [term, count] : document.counts)
      document.score += term->second * count * 2.2 / (count + damping);
    // Tests and examples use all the words of a task, and are seldom what has to change.
    const std::string path = RelativePath(*document.path, project);
    const bool is_beside = LooksLikeTests(path) || IsTooling(path);
    document.score = document.by_name + (document.score + 0.01) * (IsProse(path) ? 0.2
                                                                   : is_beside   ? 0.4
                                                                                 : 1);
    ranked.push_back(&document);
  }
  std::ranges::sort(ranked, {}, [](const Document* document) {
    return std::pair(-document->score, document->path);
  });
  ranked.resize(std::min(ranked.size(), kMostRanked));

  Ranking ranking;
  ranking.files.reserve(ranked.size());
  for (const Document* document : ranked) {
    ranking.files.push_back({*document->path,
                             ToValidUtf8(DecodeSavedText(ContentOf(tree, *document->path))),
                             document->score});
  }
  ranking.terms = std::move(terms);
  return ranking;
}

std::string Excerpt(std::string_view content, const Terms& terms, size_t budget) {
  if (content.size() <= budget) return std::string(content);
  struct Part {
    std::string text;
    size_t lines = 0;
    double score = 0;
    bool shown = false;
  };
  // A part ends at a blank line, once it is long enough to be worth showing.
  std::vector<Part> parts(1);
  for (const std::string_view line : Lines(content)) {
    parts.back().text.append(line).push_back('\n');
    if (++parts.back().lines >= (Trim(line).empty() ? 12 : 40)) parts.emplace_back();
  }
  std::vector<Part*> best;
  for (Part& part : parts) {
    Terms seen;
    ForEachTerm(part.text, [&](const std::string& term, bool /*whole*/, bool defined) {
      if (const auto found = terms.find(term); found != terms.end())
        seen[term] = std::max(seen[term], found->second * (defined ? 4 : 1));
    });
    for (const auto& [term, weight] : seen) part.score += weight;
    // What follows a good part is mostly the rest of its function.
    if (!best.empty()) part.score += best.back()->score * 0.6;
    best.push_back(&part);
  }
  std::sort(best.begin() + 1, best.end(), [](const Part* a, const Part* b) {
    return std::pair(-a->score, a) < std::pair(-b->score, b);
  });
  for (Part* part : best) {
    part->shown = part->text.size() <= budget;
    if (part->shown) budget -= part->text.size();
  }
  std::string text;
  size_t left_out = 0;
  for (const Part& part : parts) {
    if (part.shown && left_out > 0) text += fmt::format("[{} lines not shown]\n", left_out);
    if (part.shown) text += part.text;
    left_out = part.shown ? 0 : left_out + part.lines;
  }
  return left_out > 0 ? text + fmt::format("[{} lines not shown]\n", left_out) : text;
}

}  // namespace patchvet::solve
