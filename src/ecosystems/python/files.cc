#include "project/file_conventions.h"

namespace patchvet::python {

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .family = "python",
      .sources = ".py",
      .compiled_sources = ".pyx .pxd .pxi",
      .manifests = "pyproject.toml setup.py setup.cfg",
      .lock_files = "uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml",
      .install_settings =
          "uv.toml Pipfile environment.yml .python-version *.whl "
          "*requirements*.txt *requirements*.in *requirements*.pip "
          "*constraints*.txt *constraints*.in *constraints*.pip "
          "requirements/*.txt requirements/*.in requirements/*.pip",
      .test_settings = "pytest.ini tox.ini",
      .dependency_folders = ".venv",
      .dependency_markers = "pyvenv.cfg conda-meta",
      .cache_folders = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox",
      .bytecode = {.title = "Python", .extensions = ".pyc .pyo", .folder = "__pycache__"},
  };
  return kFiles;
}

}  // namespace patchvet::python
