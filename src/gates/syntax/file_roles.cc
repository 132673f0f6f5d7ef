#include "gates/syntax/file_roles.h"

#include <re2/re2.h>

namespace patchvet {
namespace {

bool Has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch(text, pattern); }

}  // namespace

bool HoldsText(const File* file) {
  if (file == nullptr || file->mode == FileMode::kSymlink || file->mode == FileMode::kSubmodule) {
    return false;
  }
  // Known formats only: code with a NUL in a comment still runs, and must not escape the gates.
  static const RE2 other_format(
      R"((?s)^(\x00|\xFF\xFE|\xFE\xFF)|^G[\x00\x1F\x40].{186}G|)"  // G: MPEG's .ts packets.
      R"(^version https://git-lfs\S+\s+oid \S+\s+size \d+\s*$)",
      RE2::Latin1);
  constexpr size_t kHeader = 400;
  return !Has(std::string_view(file->content).substr(0, kHeader), other_format);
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
