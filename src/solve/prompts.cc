#include "solve/prompts.h"

#include <algorithm>
#include <ranges>

#include <re2/re2.h>

#include "base/path.h"
#include "base/secrets.h"
#include "base/text.h"
#include "project/test_names.h"
#include "solve/outline.h"

namespace patchvet::solve {
namespace {

constexpr size_t kLeastExcerpt = 600;
// A file that scores less than this part of the best is only named.
constexpr double kLeastShare = 0.15;

std::string Bullets(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : "- " + Join(lines, "\n- ");
}

// What a required test calls and imports says more than the task about where the work lies.
Terms TermsOf(const PromptInput& input) {
  Terms terms;
  AddTerms(input.plan.task, 1, terms);
  // The first line of a longer text is its title.
  if (const auto [title, rest] = SplitOnce(Trim(input.plan.task), "\n"); !rest.empty())
    AddTerms(title, 2, terms);
  AddTerms(input.how_they_fail, 0.5, terms);
  for (const std::string& id : input.required) {
    AddTerms(id, 0.7, terms);
    const std::string path = JoinPath(input.project, id.substr(0, id.find("::")));
    const std::string content = input.tree.Read(path).value_or(File()).content;
    for (const Piece& piece : Outline(path, content)) {
      if (IdNames(id, piece.name))
        AddTerms(content.substr(piece.start, piece.end - piece.start), 0.7, terms);
    }
  }
  return terms;
}

}  // namespace

v1::ChatMessage Say(const char* role, std::string_view content) {
  v1::ChatMessage message;
  message.set_role(role);
  // Anthropic's API refuses an empty message.
  message.set_content(Trim(content).empty()
                          ? "(nothing)"
                          : ToValidUtf8(Secrets::OfHost().Mask(content, TextKind::kSource)));
  return message;
}

Prompts::Prompts(PromptInput input, const std::stop_token& stop)
    : input_(std::move(input)),
      ranking_(RankFiles(input_.tree, input_.project, TermsOf(input_),
                         fmt::format("{} {} {}", input_.plan.task, Join(input_.required, " "),
                                     input_.how_they_fail),
                         stop)),
      conventions_(ReadConventions(input_.tree, input_.project, ranking_.files, input_.plan.task)) {
}

// Small models copy the example's path, so it is a real one.
std::string Prompts::Format(std::string_view format) const {
  const RankedFile* source = BestSource();
  return templates_.Fill(
      fmt::format("format-{}", format),
      {{"path", source != nullptr ? RelativePath(source->path, input_.project) : "NAME"}});
}

const RankedFile* Prompts::BestSource() const {
  const auto source = std::ranges::find_if(ranking_.files, [&](const RankedFile& file) {
    return !IsTestFile(file.path, input_.project, input_.tree);
  });
  return source != ranking_.files.end() ? &*source : nullptr;
}

v1::ChatMessage Prompts::System(std::string_view format) const {
  const std::string contract = templates_.Fill(
      "contract",
      {{"conventions", Bullets(conventions_.rules)}, {"instructions", conventions_.instructions}});
  return Say("system",
             templates_.Fill("system", {{"contract", contract}, {"format", Format(format)}}));
}

// With a fence that nothing in the text can close.
std::string Prompts::Listing(std::string_view path, std::string_view text) const {
  std::string fence = "```";
  while (Contains(text, fence)) fence += '`';
  return fmt::format("{0}\n{1}\n{2}{3}{1}", RelativePath(path, input_.project), fence, text,
                     text.empty() || text.ends_with('\n') ? "" : "\n");
}

std::string Prompts::Files(size_t budget) const {
  if (ranking_.files.empty()) return "The project has no code yet.";
  std::vector<std::string> parts = {"# Files"};
  std::vector<std::string> others;
  // Files that are named outright score far above the rest, and do not set the bar.
  const auto unnamed =
      std::ranges::find_if(ranking_.files, [](const RankedFile& file) { return file.score < 100; });
  const double bar = unnamed == ranking_.files.end() ? 0 : unnamed->score * kLeastShare;
  for (const RankedFile& file : ranking_.files) {
    // The best get a third and a quarter of what is left, and the later ones room for a few places.
    const size_t share =
        ranking_.files.size() == 1 ? budget : budget / std::min<size_t>(parts.size() + 2, 7);
    if (file.score < bar || Trim(file.content).empty() ||
        share < std::min(file.content.size(), kLeastExcerpt)) {
      if (others.size() < 20) others.push_back(RelativePath(file.path, input_.project));
      continue;
    }
    budget -= std::min(
        budget, parts.emplace_back(Listing(file.path, Excerpt(file.content, ranking_.terms, share)))
                    .size());
  }
  if (!others.empty()) parts.push_back("Other files: " + Join(others, ", "));
  return Join(parts, "\n\n");
}

// One documented function and one test of the project's own, which `shown` does not have.
std::string Prompts::Examples(std::string_view shown, size_t budget) const {
  constexpr size_t kFilesSearched = 12;
  constexpr size_t kShortest = 80;
  std::map<bool, std::string> by_is_test;
  for (size_t i = 0; i < std::min(ranking_.files.size(), kFilesSearched) && by_is_test.size() < 2;
       ++i) {
    const RankedFile& file = ranking_.files[i];
    const bool is_test = IsTestFile(file.path, input_.project, input_.tree);
    for (const Piece& piece :
         by_is_test.contains(is_test) ? std::vector<Piece>() : Outline(file.path, file.content)) {
      const std::string_view text =
          std::string_view(file.content).substr(piece.start, piece.end - piece.start);
      if ((is_test ? piece.is_test : piece.is_documented) && text.size() >= kShortest &&
          text.size() <= budget / 2 && !Contains(shown, text)) {
        by_is_test.try_emplace(is_test, "From " + Listing(file.path, text));
      }
    }
  }
  std::string text = by_is_test.empty() ? "" : "# Examples of the project's style";
  for (const auto& [is_test, example] : by_is_test) text.append("\n\n").append(example);
  return text;
}

Prompts::Messages Prompts::AskForEdit(std::string_view format, size_t budget,
                                      const ChangeSet& frozen_tests) const {
  std::vector<std::string> tests;
  if (!input_.required.empty()) tests.push_back("These must pass:\n" + Bullets(input_.required));
  if (!input_.how_they_fail.empty())
    tests.push_back("At present:\n\n" + Abbreviate(input_.how_they_fail, budget / 8));
  if (!frozen_tests.empty())
    tests.emplace_back(
        "These tests will be added to your edit, and must pass. You cannot change them.");
  for (const FileChange& change : frozen_tests) {
    tests.push_back(Listing(change.path, Excerpt(change.after->content, ranking_.terms,
                                                 budget / 4 / frozen_tests.size())));
  }
  const bool lacks_proof =
      input_.how_they_fail.empty() && frozen_tests.empty() && input_.plan.NeedsProof();
  if (lacks_proof) tests.push_back(templates_.Fill("needs-test"));
  const std::string about_tests = tests.empty() ? "" : "# Tests\n\n" + Join(tests, "\n\n");
  const size_t for_examples = std::min<size_t>(budget / 10, 2400);
  const std::string files = Files(budget - std::min(budget / 2, about_tests.size() + for_examples));
  return {System(format),
          Say("user",
              templates_.Fill(
                  "edit", {{"files", files},
                           {"examples", Examples(files, for_examples)},
                           {"tests", about_tests},
                           {"task", input_.plan.task},
                           {"intent", templates_.Fill("intent-" + input_.plan.intent)},
                           {"reminder", format == "agent" ? "" : templates_.Fill("reminder")}}))};
}

Prompts::Messages Prompts::AskForTests(std::string_view format, size_t budget) const {
  const size_t for_examples = std::min<size_t>(budget / 10, 2400);
  const std::string files = Files(budget - for_examples);
  const bool must_fail = input_.plan.NeedsProof();
  return {System(format),
          Say("user", templates_.Fill(
                          "tests",
                          {{"files", files},
                           {"examples", Examples(files, for_examples)},
                           {"task", input_.plan.task},
                           {"place", conventions_.test_place},
                           {"expectation",
                            must_fail ? "Each test must fail now, and pass once the task is done."
                                      : "Each test must pass now, and also once the task is done."},
                           {"tools", Bullets(conventions_.test_rules)}}))};
}

std::string Prompts::LookUp(const std::string& reply, size_t budget,
                            const std::stop_token& stop) const {
  static const LazyRE2 kRequest = {R"((?m)^[\s*`#]*LOOK UP[*`]*:(.+))"};
  constexpr size_t kMostRequests = 4;
  std::vector<std::string> requests;
  re2::StringPiece rest(reply);
  for (std::string one;
       requests.size() < kMostRequests && RE2::FindAndConsume(&rest, *kRequest, &one);)
    requests.push_back(one);
  std::vector<std::string> listings;
  for (const std::string& request : requests) {
    Terms terms;
    AddTerms(request, 1, terms);
    const Ranking found = RankFiles(input_.tree, input_.project, terms, request, stop);
    const size_t count = !found.files.empty() && found.files[0].score >= 100 ? 1 : 3;
    for (const RankedFile& file : found.files | std::views::take(count)) {
      if (file.score > 0.01)
        listings.push_back(Listing(
            file.path, Excerpt(file.content, found.terms, budget / requests.size() / count)));
    }
  }
  return requests.empty() ? "" : listings.empty() ? "Nothing was found." : Join(listings, "\n\n");
}

std::string Prompts::Show(const std::vector<std::string>& paths, size_t budget) const {
  std::vector<std::string> listings;
  for (const std::string& path : paths) {
    // Only what ranking would show: a model must not get at other files by naming them.
    const auto file = std::ranges::find(ranking_.files, NormalPath(JoinPath(input_.project, path)),
                                        &RankedFile::path);
    if (file != ranking_.files.end())
      listings.push_back(
          Listing(file->path, Excerpt(file->content, ranking_.terms, budget / paths.size())));
  }
  const RankedFile* source = BestSource();
  if (listings.empty() && source != nullptr)
    listings.push_back(Listing(source->path, Excerpt(source->content, ranking_.terms, budget)));
  return listings.empty() ? "" : "The original is:\n\n" + Join(listings, "\n\n");
}

}  // namespace patchvet::solve
