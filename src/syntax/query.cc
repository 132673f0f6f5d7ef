#include "syntax/query.h"

#include <algorithm>
#include <chrono>
#include <span>

namespace patchvet::syntax {
namespace {

using Clock = std::chrono::steady_clock;

struct Operand {
  bool is_capture;
  std::string text;
};

// `words` are the predicate's name and its operands.
absl::Status AddPredicate(std::span<const Operand> words, Query::Pattern& pattern) {
  if (words.empty()) return InvalidArgument("a predicate needs a name");
  const std::string& name = words[0].text;
  const auto captures = std::ranges::count(words, true, &Operand::is_capture);
  if (name == "set!") {
    if (words.size() != 3 || captures != 0) return InvalidArgument("write `(#set! KEY VALUE)`");
    pattern.settings[words[1].text] = words[2].text;
  } else if ((name == "eq?" || name == "not-eq?") && words.size() == 3 && captures == 2) {
    pattern.comparisons.push_back({words[1].text, words[2].text, name == "eq?"});
  } else if (captures != 1 || words.size() < 2 || !words[1].is_capture) {
    return InvalidArgument("`#{}` takes one capture, right after its name", name);
  } else {
    std::vector<std::string> texts;
    for (const Operand& word : words.subspan(2)) texts.push_back(word.text);
    ASSIGN_OR_RETURN(Predicate predicate, Predicate::Make(name, std::move(texts)));
    pattern.conditions.push_back({words[1].text, std::move(predicate)});
  }
  return absl::OkStatus();
}

absl::Status ReadPredicates(wire::Reader& in, Query::Pattern& pattern) {
  std::vector<Operand> words;
  for (uint32_t left = in.Number(); left > 0 && in.ok(); --left) {
    const auto step = static_cast<wire::Step>(in.Number());
    const std::string_view text = in.Text();
    if (step == wire::Step::kEnd) {
      RETURN_IF_ERROR(AddPredicate(std::exchange(words, {}), pattern));
    } else {
      words.push_back({step == wire::Step::kCapture, std::string(text)});
    }
  }
  return absl::OkStatus();
}

absl::Status MistakeAt(std::string_view query, uint32_t offset, std::string_view problem) {
  const Position place = SourceText(query).PositionOf(offset);
  return InvalidArgument("{}:{}: {}", place.line, place.column, problem);
}

absl::Status Malformed() { return absl::AbortedError("it gave a malformed match"); }

// As in tree-sitter's own tools, a condition must hold for each node of a repeated capture.
bool Holds(const Query::Match& match, FileFacts& facts) {
  for (const auto& [left, right, equal] : match.pattern->comparisons) {
    if ((match.Get(left).text() == match.Get(right).text()) != equal) return false;
  }
  for (const auto& [capture, predicate] : match.pattern->conditions) {
    for (const auto& [name, node] : match.captures) {
      if (name == capture && !predicate.Holds(node, facts)) return false;
    }
  }
  return true;
}

}  // namespace

Node Query::Match::Get(std::string_view name) const {
  const auto found = std::ranges::find(captures, name, &Capture::name);
  return found == captures.end() ? Node() : found->node;
}

absl::StatusOr<Query> Query::Compile(Parser& parser, const Language& language, std::string text) {
  ASSIGN_OR_RETURN(
      const std::string answer,
      parser.workers_.Ask(
          wire::Begin(wire::Request::kCompile).Text(language.name).Text(text).bytes()));
  wire::Reader in(answer);
  if (const std::string_view problem = in.Text(); !problem.empty()) {
    return MistakeAt(text, in.Number(), problem);
  }
  Query query;
  for (uint32_t left = in.Number(); left > 0 && in.ok(); --left) {
    query.capture_names_.emplace_back(in.Text());
  }
  while (!in.done()) {
    Pattern& pattern = query.patterns_.emplace_back();
    pattern.offset = in.Number();
    const absl::Status status = ReadPredicates(in, pattern);
    if (!status.ok()) return MistakeAt(text, pattern.offset, Message(status));
  }
  query.text_ = std::move(text);
  return query;
}

absl::StatusOr<std::vector<Query::Match>> Query::Run(Parser& parser, const Tree& tree) const {
  wire::Writer request = wire::Begin(wire::Request::kMatch);
  request.Text(tree.language().name).Text(text_).Text(tree.source());
  ASSIGN_OR_RETURN(const std::string answer, parser.workers_.Ask(request.bytes()));

  const auto deadline = Clock::now() + std::chrono::seconds(wire::kSecondsForARequest);
  FileFacts facts(tree);
  std::vector<Match> matches;
  Match match;
  for (wire::Reader in(answer); !in.done();) {
    if (Clock::now() > deadline) return absl::AbortedError("it took too long");
    const uint32_t pattern = in.Number();
    if (pattern >= patterns_.size()) return Malformed();
    match.pattern = &patterns_[pattern];
    match.captures.clear();
    for (uint32_t left = in.Number(); left > 0; --left) {
      const uint32_t capture = in.Number();
      const uint32_t start = in.Number();
      const uint32_t end = in.Number();
      const Node node = tree.Find(start, end, in.Number());
      if (!in.ok() || !node || capture >= capture_names_.size()) return Malformed();
      match.captures.push_back({capture_names_[capture], node});
    }
    if (Holds(match, facts)) matches.push_back(match);
  }
  return matches;
}

}  // namespace patchvet::syntax
