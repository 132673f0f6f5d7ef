#include "gates/syntax/file_roles.h"

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool Has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch(text, pattern); }

bool IsNamedAsATest(std::string_view path) {
  static const RE2 name(
      R"(^(test[_-].*|tests?|conftest|.*[_.-](tests?|spec|unittest)|.*[a-z](Tests?|IT))\.\w+$)");
  return Has(BaseName(path), name);
}

}  // namespace

bool HoldsText(const File* file) {
  if (file == nullptr || file->mode == FileMode::kSymlink || file->mode == FileMode::kSubmodule) {
    return false;
  }
  // Source code with a stray NUL is still source code, and may well run.
  const std::string_view start = std::string_view(file->content).substr(0, 64);
  const bool binary = Contains(start, {"\0", 1}) && !IsValidUtf8(file->content);
  return !binary && !start.starts_with("version https://git-lfs.");
}

bool IsPartOfTests(std::string_view path) {
  static const RE2 folder(
      R"((?i)(^|/)(_*([\w.-]+[_-])?(tests?|specs?|e2e|bench(es|marks?)?|mocks|fixtures?)_*|testing|test[_-]?(data|suite|utils?))/)");
  return Has(path, folder) || IsNamedAsATest(path);
}

bool IsTestData(std::string_view path) {
  static const RE2 anywhere(
      R"((?i)(^|/)_*(test[_-]?(data|files|cases|inputs?)|([\w-]*[_-]|test)?fixtures?|snapshots|corpus|)"
      R"(compile[_-]fail)_*/)");
  static const RE2 among_tests(
      R"((?i)(^|/)(data|cases|inputs?|samples?|examples?|resources|assets|files|ui|golden|)"
      R"(baselines|expected|format|functional)/)");
  static const RE2 telling_name(
      R"((?i)(^|[/_.-])(invalid|bad|broken|malformed|corrupt|fail|unparse?able|syntax[_-]?error))");
  if (Has(path, anywhere)) return true;
  return IsPartOfTests(path) && !IsNamedAsATest(path) &&
         (Has(path, among_tests) || Has(path, telling_name));
}

bool IsTemplate(std::string_view path, std::string_view content, std::string_view line) {
  static const RE2 telling_path(
      R"((?i)templat|tmpl|tpl|skeleton|scaffold|blueprint|boilerplate|cookiecutter|\{\{|\.in\.)");
  static const RE2 placeholder(
      R"(\{\{[-~#/ ]*[\w.$].*\}\}|\{%.*%\}|<%.*%>|\$\{?[A-Za-z_]\w*|@[A-Za-z_]\w*@|%\(\w+\)s)");
  static const RE2 directive(R"(^\s*(\{%[- ].*%\}|<%[-=_ ].*%>))");
  if (Has(line, directive)) return true;
  if (!Has(path, telling_path)) return false;
  // The code of a template engine has placeholders too, but within its strings.
  static const RE2 directive_line(R"((?m)^\s*(\{%.*%\}|<%.*%>|\{\{.*\}\})\s*$)");
  return Has(line, placeholder) || Has(content, directive_line);
}

}  // namespace patchvet
