#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet::node {
namespace {

// Answers as AskServer expects, with the function `check` that is put before it. A
// question is a file's extension, a space and its text.
constexpr std::string_view kNodeServer = R"js(
let pending = Buffer.alloc(0);
process.stdin.on('data', (chunk) => {
  pending = Buffer.concat([pending, chunk]);
  if (pending.length < 4 || pending.length < 4 + pending.readUInt32LE(0)) return;
  const question = pending.toString('utf8', 4), space = question.indexOf(' ');
  const answer = Buffer.from('size' + check(question.slice(0, space), question.slice(space + 1)));
  answer.writeUInt32LE(answer.length - 4, 0);
  pending = Buffer.alloc(0);
  process.stdout.write(answer);
});)js";

// A .js file is valid if it is either a module or a script. Of two errors, the later one is from
// the reading that was meant. Node adds a module error's place only as it leaves a vm script.
constexpr std::string_view kJavaScriptParser = R"js(
const vm = require('vm');
function check(extension, text) {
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

constexpr std::string_view kTypeScriptParser = R"js(
const tsc = require('fs').realpathSync(process.argv[1]);
const ts = require(require.resolve('typescript', {paths: [require('path').dirname(tsc)]}));
function check(extension, text) {
  const file = ts.createSourceFile('patch' + extension, text, ts.ScriptTarget.Latest);
  const [error] = file.parseDiagnostics;
  if (!error) return 'valid';
  const place = (at, {line, character} = file.getLineAndCharacterOfPosition(at)) =>
      `${line + 1} ${[...text.slice(at - character, at)].length + 1}`;
  return `invalid ${place(error.start)} ${place(error.start + error.length)} ${ts.version} ` +
      ts.flattenDiagnosticMessageText(error.messageText, ' ');
})js";

absl::StatusOr<ParserAnswer> AskNodeProgram(const ParserQuestion& question, std::string_view check,
                                            const std::optional<std::string>& argument) {
  const std::optional<std::string> node = question.input.tools.Find("node");
  if (!node || !argument) return ParserAnswer{};
  return AskServer(question.input.tools,
                   {*node, "--experimental-vm-modules", "--no-warnings", "-e",
                    fmt::format("{}{}", check, kNodeServer), *argument},
                   fmt::format("{} {}", Extension(question.path),
                               syntax::WithoutByteOrderMark(question.content)));
}

absl::StatusOr<ParserAnswer> AskNode(const ParserQuestion& question) {
  if (Extension(question.path) == ".jsx") return ParserAnswer{};
  ASSIGN_OR_RETURN(ParserAnswer answer, AskNodeProgram(question, kJavaScriptParser, "javascript"));
  if (answer.kind != ParserAnswer::kInvalid) return answer;
  const auto tree = question.parser.Parse(question.language, question.content);
  if (absl::IsAborted(tree.status())) return answer;
  RETURN_IF_ERROR(tree.status());
  // Syntax that a build step removes, or that this Node may be too old for.
  const auto is_beyond_node = [&](syntax::Node node) {
    return node.Is(
               "jsx_opening_element jsx_self_closing_element decorator using_declaration "
               "import_attribute") &&
           node.line() <= answer.error.start.line;
  };
  return std::ranges::any_of((*tree)->root().Subtree(), is_beyond_node) ? ParserAnswer{} : answer;
}

absl::StatusOr<ParserAnswer> AskTypeScript(const ParserQuestion& question) {
  return AskNodeProgram(question, kTypeScriptParser, question.input.tools.Find("tsc"));
}

// Flow's type annotations are no JavaScript, and no parser here reads them.
bool IsFlow(std::string_view content) {
  constexpr size_t kHeader = 2000;
  const std::string_view header = content.substr(0, kHeader);
  return Contains(header, "@flow") || Contains(header, "@noflow");
}

bool IsGrammarGap(syntax::Node error, std::string_view line) {
  static const RE2 in_types(R"(\bexport\s+type\s+\*|\btypeof import\(|\bimport\([^)]*\)\.[A-Z]|)"
                            // Variance: `interface Box<in out T>`.
                            R"((^|[<,])\s*(in|out|in out) +[A-Z_]\w*\s*([,=>]|extends\b|$)|)"
                            // A generic call signature after a member that has no semicolon.
                            R"(^\s*<(\s*$|.*>\()|)"
                            // A member whose name is, or starts with, a keyword.
                            R"(^\s*(in[\d_]\w*|in|instanceof|abstract|accessor)\??:)");
  // Newer imports, and a statement that starts with an array, after a block.
  static const RE2 in_all(
      R"(\bimport (defer|source) |\bfrom\s*['"].*['"]\s*with\b|^\s*\[\.\.\..*\]\.)");
  // An ampersand that starts no entity. Its line may show nothing of the element around it.
  static const RE2 in_jsx(R"(\w="[^"]*&[^"]*"|<\w[^<]*>[^<{&]*&[^&])");
  if (error.text().starts_with('&') && error.parent().Is("jsx_element string")) return true;
  const std::string_view language = error.language().name;
  return RE2::PartialMatch(line, in_all) ||
         (language != "javascript" && RE2::PartialMatch(line, in_types)) ||
         (language != "typescript" && RE2::PartialMatch(line, in_jsx));
}

}  // namespace

extern const SyntaxCheck kJavaScriptCheck = {
    .ask = AskNode,
    .is_grammar_gap = IsGrammarGap,
    .is_unreadable = IsFlow,
    .json_with_comments =
        "tsconfigs?/.*|[^/]*[tj]sconfig[^/]*|api-extractor[^/]*|deno|turbo|biome|"
        "nx|rush|tslint|typedoc|tsdoc|wrangler|knip"};
extern const SyntaxCheck kTypeScriptCheck = {
    .ask = AskTypeScript, .only_to_confirm = true, .is_grammar_gap = IsGrammarGap};

}  // namespace patchvet::node
