// The parsers that stay running between calls: Python's, Node's and TypeScript's.
#include <algorithm>
#include <chrono>

#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/path.h"
#include "base/text.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet {
namespace {

constexpr std::chrono::seconds kPatience{20};

// Answers as compile_server.py does, with the function `opinion` that is put before it. A
// question is a file's extension, a space and its text.
constexpr std::string_view kNodeServer = R"js(
let pending = Buffer.alloc(0);
process.stdin.on('data', (chunk) => {
  pending = Buffer.concat([pending, chunk]);
  if (pending.length < 4 || pending.length < 4 + pending.readUInt32LE(0)) return;
  const question = pending.toString('utf8', 4), space = question.indexOf(' ');
  const answer = Buffer.from('size' + opinion(question.slice(0, space), question.slice(space + 1)));
  answer.writeUInt32LE(answer.length - 4, 0);
  pending = Buffer.alloc(0);
  process.stdout.write(answer);
});)js";

// A .js file is valid if it is either a module or a script. Of two errors, the later one is from
// the reading that was meant. Node adds a module error's place only as it leaves a vm script.
constexpr std::string_view kJavaScriptOpinion = R"js(
const vm = require('vm');
function opinion(extension, text) {
  const asModule = () => new vm.SourceTextModule(text, {identifier: 'patch'});
  const asScript = () => vm.compileFunction(text.replace(/^#!/, '//'), [], {filename: 'patch'});
  let latest = {line: 0, answer: 'unknown'};
  for (const read of {'.mjs': [asModule], '.cjs': [asScript]}[extension] || [asScript, asModule]) {
    try { globalThis.read = read; vm.runInThisContext('read()'); return 'valid'; } catch (error) {
      const place = /^patch:(\d+)\n.*\n([ \t]*)/.exec(error.stack);
      if (error.name !== 'SyntaxError' || !place) return 'unknown';
      if (+place[1] >= latest.line) latest = {line: +place[1], answer:
          `invalid ${place[1]} ${place[2].length + 1} 0 0 ${process.versions.node} ${error.message}`};
    }
  }
  return latest.answer;
})js";

constexpr std::string_view kTypeScriptOpinion = R"js(
const tsc = require('fs').realpathSync(process.argv[1]);
const ts = require(require.resolve('typescript', {paths: [require('path').dirname(tsc)]}));
function opinion(extension, text) {
  const file = ts.createSourceFile('patch' + extension, text, ts.ScriptTarget.Latest);
  const [error] = file.parseDiagnostics;
  if (!error) return 'valid';
  const place = (at, {line, character} = file.getLineAndCharacterOfPosition(at)) =>
      `${line + 1} ${[...text.slice(at - character, at)].length + 1}`;
  return `invalid ${place(error.start)} ${place(error.start + error.length)} ${ts.version} ` +
      ts.flattenDiagnosticMessageText(error.messageText, ' ');
})js";

struct Answer {
  Opinion opinion;
  int minor_version = 0;
};

absl::StatusOr<Answer> Ask(Tools& tools, const std::vector<std::string>& argv,
                           std::string_view question) {
  static const RE2 invalid(R"((?s)invalid (\d+) (\d+) (\d+) (\d+) \d+\.(\d+)\S* (.*))");
  const absl::StatusOr<std::string> text = tools.Ask(argv, question, kPatience);
  if (absl::IsAborted(text.status())) return Answer{};
  RETURN_IF_ERROR(text.status());
  if (*text == "valid") return Answer{.opinion = {.kind = Opinion::kValid}};
  Answer answer;
  syntax::SyntaxError& error = answer.opinion.error;
  if (RE2::FullMatch(*text, invalid, &error.start.line, &error.start.column, &error.end.line,
                     &error.end.column, &answer.minor_version, &error.message)) {
    answer.opinion.kind = Opinion::kInvalid;
  }
  return answer;
}

absl::StatusOr<Answer> AskNodeProgram(const ParserQuestion& question, const std::string& node,
                                      std::string_view opinion, const std::string& argument) {
  return Ask(question.input.tools,
             {node, "--experimental-vm-modules", "--no-warnings", "-e",
              fmt::format("{}{}", opinion, kNodeServer), argument},
             fmt::format("{} {}", Extension(question.path),
                         syntax::WithoutByteOrderMark(question.content)));
}

// The N of the oldest Python 3.N that the file's nearest project supports, or 0.
int OldestSupportedPython(const ParserQuestion& question) {
  static const RE2 requirement(
      R"((?m)^\s*(?:requires-python|python|python_requires)\s*=\s*["']?\s*(?:>=|~=|==|\^|~)\s*3\.(\d+))");
  for (std::string_view folder = question.path; !folder.empty();) {
    folder = Parent(folder);
    for (const std::string_view name : {"pyproject.toml", "setup.cfg", "setup.py"}) {
      const absl::StatusOr<File> file = question.input.base.Read(JoinPath(folder, name));
      int minor = 0;
      if (file.ok() && RE2::PartialMatch(file->content, requirement, &minor)) return minor;
    }
  }
  return 0;
}

// Syntax that a build step removes, or that this Node may be too old for.
absl::StatusOr<bool> IsBeyondNode(const ParserQuestion& question,
                                  const syntax::SyntaxError& error) {
  const auto tree = question.parser.Parse(question.language, question.content);
  if (absl::IsAborted(tree.status())) return false;
  RETURN_IF_ERROR(tree.status());
  return std::ranges::any_of((*tree)->root().Subtree(), [&](syntax::Node node) {
    return node.Is(
               "jsx_opening_element jsx_self_closing_element decorator using_declaration "
               "import_attribute") &&
           (*tree)->lines().LineOf(node.start()) <= error.start.line;
  });
}

}  // namespace

absl::StatusOr<Opinion> AskPython(const ParserQuestion& question) {
  Tools& tools = question.input.tools;
  const std::optional<std::string> python = tools.Find("python");
  if (!python) return Opinion{};
  const std::string server(EmbeddedFile("ecosystems/python/compile_server.py"));
  ASSIGN_OR_RETURN(const Answer answer,
                   Ask(tools, {*python, "-I", "-S", "-Wignore", "-c", server}, question.content));
  if (answer.opinion.kind == Opinion::kInvalid &&
      answer.minor_version < OldestSupportedPython(question)) {
    return Opinion{};
  }
  return answer.opinion;
}

absl::StatusOr<Opinion> AskNode(const ParserQuestion& question) {
  const std::optional<std::string> node = question.input.tools.Find("node");
  if (!node || Extension(question.path) == ".jsx") return Opinion{};
  ASSIGN_OR_RETURN(const Answer answer,
                   AskNodeProgram(question, *node, kJavaScriptOpinion, "javascript"));
  if (answer.opinion.kind != Opinion::kInvalid) return answer.opinion;
  ASSIGN_OR_RETURN(const bool beyond_node, IsBeyondNode(question, answer.opinion.error));
  return beyond_node ? Opinion{} : answer.opinion;
}

absl::StatusOr<Opinion> AskTypeScript(const ParserQuestion& question) {
  const std::optional<std::string> tsc = question.input.tools.Find("tsc");
  const std::optional<std::string> node = question.input.tools.Find("node");
  if (!tsc || !node) return Opinion{};
  ASSIGN_OR_RETURN(const Answer answer, AskNodeProgram(question, *node, kTypeScriptOpinion, *tsc));
  return answer.opinion;
}

}  // namespace patchvet
