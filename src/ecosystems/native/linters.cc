#include "gates/linters/linter.h"

namespace patchvet::native {
namespace {

Tools::Command ClangTidyCommand(const LintJob& job, const FileTree& side) {
  std::vector<std::string> files = job.FilesIn(side);
  for (const std::string_view above : FoldersUpFrom(job.folder)) {
    for (const std::string& folder : {std::string(above), JoinPath(above, "build")}) {
      if (HasAnyOf(job.input.base, folder, "compile_commands.json compile_flags.txt")) {
        return OnTargets({"--quiet", "-p", JoinPath(job.input.tools.Root(), folder)}, files);
      }
    }
  }
  // With no flags to go by, a ".h" file would be read as C even in a C++ project.
  std::erase_if(files, [](const std::string& file) { return file.ends_with(".h"); });
  Tools::Command command = OnTargets({"--quiet"}, files);
  if (!files.empty()) command.argv.insert(command.argv.end(), {"--", "-I.", "-Iinclude", "-Isrc"});
  return command;
}

std::vector<Diagnostic> ParseClangTidy(const v1::RunResult& run) {
  std::vector<Diagnostic> diagnostics = ParseDiagnosticLines(run.stdout());
  // Lines without the name of a check are quoted source.
  std::erase_if(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.code.empty(); });
  for (Diagnostic& diagnostic : diagnostics) {
    // The flags may be guessed and generated headers are missing, so the compiler proves nothing.
    diagnostic.stops_analysis = diagnostic.code == "clang-diagnostic-error";
    diagnostic.doubt = diagnostic.stops_analysis ? Diagnostic::Doubt::kMissingImport
                                                 : Diagnostic::Doubt::kFollowsFromImports;
  }
  return diagnostics;
}

}  // namespace

std::span<const Linter> Linters() {
  static const auto* const kLinters = new std::vector<Linter>{
      {.name = "clang-tidy",
       .programs = "clang-tidy clang-tidy-22 clang-tidy-21 clang-tidy-20 clang-tidy-19 "
                   "clang-tidy-18 clang-tidy-17 clang-tidy-16 clang-tidy-15 clang-tidy-14",
       .settings_files = ".clang-tidy",
       .columns = ColumnUnit::kBytes,
       .extensions = ".c .cc .cpp .cxx .h .hh .hpp .hxx",
       .configured_by = ".clang-tidy",
       .command = ClangTidyCommand,
       .parse = ParseClangTidy},
  };
  return *kLinters;
}

}  // namespace patchvet::native
