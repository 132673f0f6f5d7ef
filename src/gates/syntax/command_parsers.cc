// The parsers that are started for each question: gofmt, rustc, javac, bash and C compilers.
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet {
namespace {

struct Invocation {
  std::string_view program;
  std::vector<std::string> arguments;
  std::vector<std::string> env;
  bool reads_input = false;  // Otherwise the file's path is the last argument.
  // Finds the first error in the output, as the groups `line`, `message` and perhaps `column`.
  // With a group `path`, an error in another file says nothing about this one.
  const RE2& error;
};

Opinion ReadError(const RE2& pattern, const std::string& output, std::string_view path) {
  std::vector<re2::StringPiece> groups(pattern.NumberOfCapturingGroups() + 1);
  if (!pattern.Match(output, 0, output.size(), RE2::UNANCHORED, groups.data(),
                     static_cast<int>(groups.size()))) {
    return {};
  }
  Opinion opinion{.kind = Opinion::kInvalid};
  for (const auto& [name, index] : pattern.NamedCapturingGroups()) {
    const std::string text(groups[index]);
    const auto number = static_cast<uint32_t>(std::strtoul(text.c_str(), nullptr, 10));
    if (name == "path" && text != path) return {};
    if (name == "line") opinion.error.start.line = number;
    if (name == "column") opinion.error.start.column = number;
    if (name == "before_caret") opinion.error.start.column = static_cast<uint32_t>(text.size()) + 1;
    if (name == "message") opinion.error.message = text;
  }
  return opinion;
}

absl::StatusOr<Opinion> Invoke(const ParserQuestion& question, const Invocation& invocation) {
  Tools& tools = question.input.tools;
  const std::optional<std::string> program = tools.Find(invocation.program);
  // A renamed file is not at this path on the base.
  const bool is_there =
      question.side == Tools::Side::kPatched || question.input.base.Mode(question.path);
  if (!program || !(invocation.reads_input || is_there)) return Opinion{};

  const std::string path = JoinPath(tools.Root(), question.path);
  Tools::Command command{.argv = {*program}, .env = invocation.env};
  command.env.emplace_back("LC_ALL=C.UTF-8");
  command.argv.insert(command.argv.end(), invocation.arguments.begin(), invocation.arguments.end());
  if (invocation.reads_input) {
    command.input = question.content;
  } else {
    command.argv.push_back(path);
  }
  ASSIGN_OR_RETURN(const v1::RunResult result, tools.Run(question.side, command));
  if (result.stopped_by() != v1::StoppedBy::NONE || result.signal() != 0) return Opinion{};
  if (result.exit_code() == 0) return Opinion{.kind = Opinion::kValid};
  return ReadError(invocation.error, result.stderr(), path);
}

// Without the project's own flags a compiler finds many faults that are none. Only an error of
// grammar counts, on a line where no macro from those flags could be the cause.
bool IsCertain(const ParserQuestion& question, const syntax::SyntaxError& error) {
  static const RE2 of_grammar("^(expected|missing terminating|unterminated|#\\w+ without)");
  static const RE2 macro(R"(\b([A-Z][A-Z0-9_]{2,}|_[_A-Z]\w+)\b)");
  if (Contains(error.message, "at end of input") || error.message == "expected '}'") return true;
  // A header may count on what its users include before it, unless its base showed otherwise.
  const bool is_new_header =
      Extension(question.path).starts_with(".h") && !question.input.base.Mode(question.path);
  return !is_new_header && RE2::PartialMatch(error.message, of_grammar) &&
         !RE2::PartialMatch(syntax::SourceText(question.content).Line(error.start.line), macro);
}

absl::StatusOr<Opinion> Compile(const ParserQuestion& question, bool as_c) {
  static const RE2 error(
      R"((?m)^(?P<path>.*?):(?P<line>\d+):(?:(?P<column>\d+):)? (?:fatal )?error: (?P<message>.*))");
  std::vector<std::string> arguments = {"-fsyntax-only", "-Wfatal-errors", "-w",          "-I.",
                                        "-Iinclude",     "-Isrc",          "-ftabstop=1", "-x"};
  arguments.emplace_back(as_c ? "c" : "c++");
  if (!as_c) arguments.emplace_back("-std=gnu++20");
  ASSIGN_OR_RETURN(
      Opinion opinion,
      Invoke(question, {.program = as_c ? "cc" : "c++", .arguments = arguments, .error = error}));
  if (opinion.kind == Opinion::kInvalid && !IsCertain(question, opinion.error)) return Opinion{};
  return opinion;
}

}  // namespace

absl::StatusOr<Opinion> AskGofmt(const ParserQuestion& question) {
  static const RE2 error(R"((?m)^(?P<path>.*?):(?P<line>\d+):(?P<column>\d+): (?P<message>.*))");
  // By path: on its input gofmt also takes fragments of a file.
  ASSIGN_OR_RETURN(Opinion opinion,
                   Invoke(question, {.program = "gofmt", .arguments = {"-l"}, .error = error}));
  if (syntax::Position& start = opinion.error.start; start.column > 0) {
    const std::string_view line = syntax::SourceText(question.content).Line(start.line);
    start.column = static_cast<uint32_t>(CountCodePoints(line.substr(0, start.column - 1))) + 1;
  }
  return opinion;
}

absl::StatusOr<Opinion> AskRustc(const ParserQuestion& question) {
  static const RE2 error(
      R"((?m)^error(?:\[\w+\])?: (?P<message>.*)\n *--> <anon>:(?P<line>\d+):(?P<column>\d+))");
  Opinion first;
  // Each edition takes some words away from the one before, and adds some syntax.
  for (const char* edition : {"2021", "2024", "2015"}) {
    ASSIGN_OR_RETURN(
        Opinion opinion,
        Invoke(question, {.program = "rustc",
                          .arguments = {"-Zunpretty=normal", "--edition", edition, "-"},
                          .env = {"RUSTC_BOOTSTRAP=1"},  // Only a -Z option stops after the parse.
                          .reads_input = true,
                          .error = error}));
    if (opinion.kind == Opinion::kValid) return opinion;
    if (first.kind == Opinion::kNone) first = opinion;
    if (first.kind == Opinion::kNone) break;
  }
  return first;
}

absl::StatusOr<Opinion> AskJavac(const ParserQuestion& question) {
  static const RE2 error(
      R"((?m)^(?P<path>.*?):(?P<line>\d+): error: (?P<message>.*)\n.*\n(?P<before_caret> *))");
  static const RE2 too_new("preview feature|not supported in|unmappable character");
  ASSIGN_OR_RETURN(
      Opinion opinion,
      Invoke(question,
             {.program = "javac",
              .arguments = {"-J-XX:TieredStopAtLevel=1", "-proc:none", "-encoding", "UTF-8",
                            "-XDshould-stop.ifError=PARSE", "-XDshould-stop.ifNoError=PARSE"},
              .error = error}));
  return RE2::PartialMatch(opinion.error.message, too_new) ? Opinion{} : opinion;
}

absl::StatusOr<Opinion> AskCCompiler(const ParserQuestion& question) {
  ASSIGN_OR_RETURN(Opinion opinion, Compile(question, question.language.name == "c"));
  if (opinion.kind == Opinion::kValid || Extension(question.path) != ".h") return opinion;
  ASSIGN_OR_RETURN(const Opinion as_c, Compile(question, /*as_c=*/true));
  return as_c.kind == Opinion::kValid ? as_c : opinion;
}

absl::StatusOr<Opinion> AskBash(const ParserQuestion& question) {
  static const RE2 error(R"((?m): line (?P<line>\d+): (?P<message>(?:syntax|unexpected) .*))");
  // A script can switch extglob on for itself, but -n does not run that line.
  return Invoke(question, {.program = "bash",
                           .arguments = {"-n", "-O", "extglob"},
                           .reads_input = true,
                           .error = error});
}

}  // namespace patchvet
