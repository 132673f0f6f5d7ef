#include "base/text.h"
#include "project/file_conventions.h"

namespace patchvet::python {
namespace {

bool DefinesTestFunctions(std::string_view /*path*/, std::string_view text) {
  bool in_test_class = false;
  bool in_string = false;
  bool is_fixture = false;
  for (const std::string_view line : Lines(text)) {
    const std::string_view code = Trim(line);
    const bool was_in_string = in_string;
    for (const std::string_view quotes : {R"(""")", "'''"}) {
      for (size_t at = code.find(quotes); at != code.npos; at = code.find(quotes, at + 3)) {
        in_string = !in_string;
      }
    }
    if (was_in_string || code.empty()) continue;
    const bool is_outermost = line[0] == code[0];
    if (code.starts_with('@')) {
      is_fixture |= Contains(code, "fixture") && !Contains(code, "mark.");
    } else if (code.starts_with("def ") || code.starts_with("async def ")) {
      const bool is_test = code.substr(code.find("def ")).starts_with("def test") && !is_fixture;
      if (is_test && (is_outermost || in_test_class)) return true;
      in_test_class &= !is_outermost;
      is_fixture = false;
    } else if (is_outermost && code.starts_with("class ")) {
      in_test_class = code.starts_with("class Test") ||
                      Contains(code.substr(code.find_first_of("(:") + 1), "Test");
    }
  }
  return false;
}

constexpr Notation kNotations[] = {
    {".py .pyi .pyx", "#", "", "", R"(""" ''')"},
    {.extensions = "requirements.txt", .line_comment = "#", .scan_is_reliable = false},
};

constexpr std::pair<const char*, std::string_view> kDocstrings[] = {
    {R"(\n\s+(Parameters|Returns)\n\s+-{4})", "NumPy-style docstrings"},
    {R"(\n\s+(Args|Returns):\n)", "Google-style docstrings"},
    {R"(\n\s+:(param|returns?)\b)", "Sphinx-style docstrings"},
    {R"(:\n\s+""")", "short docstrings"},
};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".py",
      .scripts = ".py",
      .compiled_sources = ".pyx .pxd .pxi",
      .manifests = "pyproject.toml setup.py setup.cfg",
      .lock_files = "uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml",
      .install_settings =
          "uv.toml Pipfile environment.yml environment.yaml .python-version *requirements*.txt "
          "*requirements*.in "
          "*requirements*.pip requirements/*.txt requirements/*.in requirements/*.pip",
      .install_inputs = "*.whl *constraints*.txt *constraints*.in *constraints*.pip",
      .credential_files = ".pypirc",
      .test_settings = "pytest.ini tox.ini",
      .dependency_folders = ".venv",
      .dependency_markers = "pyvenv.cfg conda-meta",
      .cache_folders = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox",
      .cache_files = ".coverage",
      .bytecode = {.title = "Python", .extensions = ".pyc .pyo", .folder = "__pycache__"},
      .tooling = {R"((^|/)(setup|noxfile|manage|__main__)\.py$|\.pyi$)"},
      .tests =
          {.file_name = {R"(^test_.*\.py$|_test\.py$)"},
           .defines = DefinesTestFunctions,
           .library = {R"((?m)^(import|from) (pytest|unittest|hypothesis)\b)"},
           .tool_manifest = {R"(pytest11|Framework :: Pytest|)"
                             R"(\bname *= *["']?(pytest|nose2?|hypothesis|coverage|tox)["'\s])"},
           .setup_files = "conftest.py",
           .must_assert = true},
      .imports = {.pattern = {R"((?:import_module|__import__)\(\s*["']([\w.]+))"},
                  .dotted = true,
                  .folder_module = "__init__",
                  .package_mark = "__init__.py",
                  .entry_files = "__main__.py"},
      .notations = kNotations,
      .style =
          {.more_manifests = "requirements-dev.txt",
           .version = {R"((?:requires-python|python_requires)\s*=\s*["']?([<>=~! ]*\d[^"'\n]*))"},
           .error = {R"(raise (\w+))"},
           .not_errors = "NotImplementedError",
           .documentation = kDocstrings,
           .type_annotation = ") -> ",
           .property_tools = "hypothesis",
           .test_place = "a new file tests/test_NAME.py for pytest"},
  };
  return kFiles;
}

}  // namespace patchvet::python
