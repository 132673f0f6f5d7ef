#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/path.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet::python {
namespace {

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

absl::StatusOr<ParserAnswer> AskPython(const ParserQuestion& question) {
  Tools& tools = question.input.tools;
  const std::optional<std::string> python = tools.Find("python");
  if (!python) return ParserAnswer{};
  const std::string server(EmbeddedFile("ecosystems/python/compile_server.py"));
  ASSIGN_OR_RETURN(
      const ParserAnswer answer,
      AskServer(tools, {*python, "-I", "-S", "-Wignore", "-c", server}, question.content));
  const bool is_too_old = answer.kind == ParserAnswer::kInvalid &&
                          answer.minor_version < OldestSupportedPython(question);
  return is_too_old ? ParserAnswer{} : answer;
}

}  // namespace

extern const SyntaxCheck kSyntaxCheck = {
    .ask = AskPython, .json_with_comments = "pyrightconfig", .strict_toml = "pyproject.toml"};

}  // namespace patchvet::python
