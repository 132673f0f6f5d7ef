#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/built_in_gates.h"
#include "gates/syntax/fault.h"
#include "gates/syntax/file_roles.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

constexpr std::string_view kErrorRule = "syntax-error";
constexpr std::string_view kDoubtRule = "possible-syntax-error";
constexpr std::string_view kUnparsedRule = "unparsed-file";

// Text that becomes code only once its placeholders are filled in. `line` is one that does not
// parse.
bool IsTemplate(std::string_view path, std::string_view content, std::string_view line) {
  static const RE2 telling_path(
      R"((?i)templat|tmpl|tpl|skeleton|scaffold|blueprint|boilerplate|cookiecutter|\{\{|\.in\.)");
  static const RE2 placeholder(
      R"(\{\{[-~#/ ]*[\w.$].*\}\}|\{%.*%\}|<%.*%>|\$\{?[A-Za-z_]\w*|@[A-Za-z_]\w*@|%\(\w+\)s)");
  static const RE2 directive(R"(^\s*(\{%[- ].*%\}|<%[-=_ ].*%>))");
  if (RE2::PartialMatch(line, directive)) return true;
  if (!RE2::PartialMatch(path, telling_path)) return false;
  // The code of a template engine has placeholders too, but within its strings.
  static const RE2 directive_line(R"((?m)^\s*(\{%.*%\}|<%.*%>|\{\{.*\}\})\s*$)");
  return RE2::PartialMatch(line, placeholder) || RE2::PartialMatch(content, directive_line);
}

// Parsers differ on where an error at the end of a line or file is.
syntax::Position Clamp(syntax::Position position, const syntax::SourceText& text) {
  const uint32_t line = std::clamp<uint32_t>(position.line, 1, text.line_count());
  const auto end = static_cast<uint32_t>(CountCodePoints(ToValidUtf8(text.Line(line)))) + 1;
  return {line, position.line > line ? end : std::clamp<uint32_t>(position.column, 1, end)};
}

v1::Finding Report(const Fault& fault, const ChangedFile& file, std::string_view project) {
  const std::string path = RelativePath(file.path, project);
  if (fault.kind == Fault::kUnparsed) {
    return MakeFinding(
        {.rule = kUnparsedRule,
         .severity = IsTestData(path) ? v1::Severity::WARNING : v1::Severity::REVIEW,
         .failure = v1::Failure::SYNTAX,
         .path = file.path,
         .message = fmt::format("The {} parser could not read this file ({}), so its syntax is "
                                "unchecked. Split the file, or nest its code less deeply.",
                                fault.language, fault.error.message)});
  }
  const syntax::SourceText text(file.after->content);
  const syntax::Position start = Clamp(fault.error.start, text);
  syntax::Position end = fault.error.end.line == 0 ? start : Clamp(fault.error.end, text);
  if (std::pair(end.line, end.column) < std::pair(start.line, start.column)) end = start;

  const std::string_view line = text.Line(start.line);
  const bool doubtful = fault.kind == Fault::kDoubtful || IsTestData(path) ||
                        IsTemplate(path, file.after->content, line);
  return MakeFinding({.rule = doubtful ? kDoubtRule : kErrorRule,
                      .severity = doubtful ? v1::Severity::WARNING : v1::Severity::ERROR,
                      .failure = v1::Failure::SYNTAX,
                      .path = file.path,
                      .line = start.line,
                      .column = start.column,
                      .end_line = end.line,
                      .end_column = end.column,
                      .message = fmt::format("{} {}: {}", doubtful ? "Possibly invalid" : "Invalid",
                                             fault.language, fault.error.message),
                      .source_line = line});
}

class SyntaxGate final : public Gate {
 public:
  std::string_view Name() const override { return "syntax"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    std::vector<v1::Finding> findings;
    for (const ChangedFile& file : input.files) {
      if (!HoldsText(file.after)) continue;
      if (file.before != nullptr && file.before->content == file.after->content) continue;
      ASSIGN_OR_RETURN(const std::optional<Fault> fault, FindFault(input, file));
      if (fault) findings.push_back(Report(*fault, file, input.project));
    }
    return findings;
  }

 private:
  MaybeFault FindFault(const GateInput& input, const ChangedFile& file) const {
    const std::string_view extension = Extension(file.path);
    if (extension == ".json" || extension == ".jsonc") return FindJsonFault(file);
    if (extension == ".yml" || extension == ".yaml") return FindYamlFault(file);
    if (extension == ".toml") return FindTomlFault(*parser_, file);
    const syntax::Language* language = syntax::LanguageOf(file.path, file.after->content);
    if (language == nullptr) return std::nullopt;
    return FindSourceFault(input, *parser_, *language, file);
  }

  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

}  // namespace

std::unique_ptr<Gate> MakeSyntaxGate() { return std::make_unique<SyntaxGate>(); }

std::vector<std::string> SyntaxRuleNames(const v1::Settings& /*settings*/) {
  return {std::string(kErrorRule), std::string(kDoubtRule), std::string(kUnparsedRule)};
}

}  // namespace patchvet
