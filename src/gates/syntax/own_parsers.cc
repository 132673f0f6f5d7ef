#include "gates/syntax/own_parsers.h"

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr std::chrono::seconds kPatience{20};

ParserAnswer ReadError(const RE2& pattern, const std::string& output, std::string_view path) {
  std::vector<re2::StringPiece> groups(pattern.NumberOfCapturingGroups() + 1);
  if (!pattern.Match(output, 0, output.size(), RE2::UNANCHORED, groups.data(),
                     static_cast<int>(groups.size()))) {
    return {};
  }
  ParserAnswer answer{.kind = ParserAnswer::kInvalid};
  for (const auto& [name, index] : pattern.NamedCapturingGroups()) {
    const std::string text(groups[index]);
    const auto number = static_cast<uint32_t>(std::strtoul(text.c_str(), nullptr, 10));
    if (name == "path" && !text.ends_with(path)) return {};
    if (name == "line") answer.error.start.line = number;
    if (name == "column") answer.error.start.column = number;
    if (name == "before_caret") answer.error.start.column = static_cast<uint32_t>(text.size()) + 1;
    if (name == "message") answer.error.message = text;
  }
  return answer;
}

}  // namespace

const SyntaxCheck& SyntaxCheckOf(const syntax::Language& language) {
  static constexpr SyntaxCheck kNone;
  return language.syntax_check != nullptr ? *language.syntax_check : kNone;
}

absl::StatusOr<ParserAnswer> AskCommand(const ParserQuestion& question,
                                        const ParserCommand& command) {
  Tools& tools = question.input.tools;
  const std::vector<std::string_view> words = Split(command.words, ' ');
  const auto program = command.words.empty() ? std::nullopt : tools.Find(words[0]);
  // A renamed file is not at this path on the base.
  const bool is_there =
      question.side == Tools::Side::kPatched || question.input.base.Mode(question.path);
  if (!program || !(command.reads_input || is_there)) return ParserAnswer{};

  const std::string path = JoinPath(tools.Root(), question.path);
  Tools::Command run{.argv = {*program}, .env = {"LC_ALL=C.UTF-8"}};
  run.argv.insert(run.argv.end(), words.begin() + 1, words.end());
  if (!command.setting.empty()) run.env.emplace_back(command.setting);
  if (command.reads_input) {
    run.input = question.content;
  } else {
    run.argv.push_back(path);
  }
  ASSIGN_OR_RETURN(const v1::RunResult result, tools.Run(question.side, run));
  if (result.stopped_by() != v1::StoppedBy::NONE || result.signal() != 0) return ParserAnswer{};
  if (result.exit_code() == 0) return ParserAnswer{.kind = ParserAnswer::kValid};
  return ReadError(RE2(command.error), result.stderr(), command.reads_input ? "" : path);
}

absl::StatusOr<ParserAnswer> AskServer(Tools& tools, const std::vector<std::string>& argv,
                                       std::string_view question) {
  static const RE2 invalid(R"((?s)invalid (\d+) (\d+) (\d+) (\d+) \d+\.(\d+)\S* (.*))");
  const absl::StatusOr<std::string> text = tools.Ask(argv, question, kPatience);
  if (absl::IsAborted(text.status())) return ParserAnswer{};
  RETURN_IF_ERROR(text.status());
  if (*text == "valid") return ParserAnswer{.kind = ParserAnswer::kValid};
  ParserAnswer answer{.kind = ParserAnswer::kInvalid};
  auto& [start, end, message] = answer.error;
  return RE2::FullMatch(*text, invalid, &start.line, &start.column, &end.line, &end.column,
                        &answer.minor_version, &message)
             ? answer
             : ParserAnswer{};
}

}  // namespace patchvet
