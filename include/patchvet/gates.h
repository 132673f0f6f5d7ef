// Static checks of a patch, made before any of its code runs.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "patchvet/files.h"
#include "patchvet/v1/run.pb.h"
#include "patchvet/v1/settings.pb.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

class GateSet;

// The project's toolchain, reached through the sandbox. Nothing here runs code unconfined.
class Tools {
 public:
  enum class Side { kBase, kPatched };

  struct Command {
    std::vector<std::string> argv;
    std::vector<std::string> env;  // "NAME=value", on top of the sandbox's own.
    std::string input;
    // The program of the build tool that this runs, if it runs one. What the tool builds for the
    // base is then kept, so that later runs build only the change.
    std::string builder;
  };

  virtual ~Tools() = default;

  // Where the tree is mounted in the sandbox, as an absolute path.
  virtual const std::string& Root() const = 0;

  // The path of a program in the project's dependency folders, or in a toolchain on the host's
  // PATH. "python" names the interpreter that runs the project's tests.
  virtual std::optional<std::string> Find(std::string_view program) = 0;

  // The host folders that an interpreter of the project, such as "python", imports from: its
  // standard library first, then installed packages. Empty if there is no such interpreter.
  virtual std::vector<std::string> ImportFolders(std::string_view interpreter) = 0;

  // Whether a run would find something at an absolute path in a dependency folder. By default,
  // whether the host has it.
  virtual bool HasInstalled(const std::string& path);

  // Runs a command in the project's folder, in a throw-away copy of one side, under the
  // request's limits. An error means that the sandbox broke, or that the call was cancelled.
  virtual absl::StatusOr<v1::RunResult> Run(Side side, const Command& command) = 0;

  // Puts a question to a program that stays running between calls, to save its start-up. It
  // sees toolchains and dependency folders but not the project, and must never execute what it
  // is sent. Both ways, over its standard input and output, a message is a 4-byte little-endian
  // length and that many bytes. Aborted if it died or took too long; the next call restarts it.
  virtual absl::StatusOr<std::string> Ask(const std::vector<std::string>& argv,
                                          std::string_view question,
                                          std::chrono::milliseconds timeout) = 0;
};

// Lines `first` to `last` of a file, counted from 1.
struct LineRange {
  uint32_t first = 0;
  uint32_t last = 0;

  bool operator==(const LineRange&) const = default;
};

struct ChangedFile {
  std::string_view path;
  const File* before = nullptr;  // Null if new. For a renamed file, the file under its old name.
  const File* after = nullptr;   // Null if deleted.
  std::vector<LineRange> added;  // The lines of `after` that the patch wrote, in order.

  bool Adds(uint32_t first_line, uint32_t last_line) const;
};

// Paths here and in findings start at the tree's root.
struct GateInput {
  std::span<const ChangedFile> files;
  const FileTree& base;
  const FileTree& patched;
  std::string_view project;  // The project's folder within the tree; empty at the root.
  const v1::Settings& settings;
  Tools& tools;
  // The tests that the caller adds to `base`. They may be hidden, so no finding may quote them.
  std::span<const FileChange> given_tests;
};

// One kind of check. It blames only what the patch adds. An engine calls its gates from several
// threads at once.
class Gate {
 public:
  virtual ~Gate() = default;

  virtual std::string_view Name() const = 0;

  // InvalidArgument means a bad setting. Any other error means that the gate could not do its
  // job, and the verdict is INCONCLUSIVE.
  virtual absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) = 0;
};

// A tree in memory, from each file's path.
std::unique_ptr<FileTree> MakeFileTree(const std::map<std::string, File>& files);

struct GateOptions {
  std::string project;    // As in GateInput.
  v1::Settings settings;  // What patchvet.toml would say. A gate is switched off here.
  // Without these no code runs: there is no linter, and syntax is judged by the grammars alone.
  Tools* tools = nullptr;
};

// The built-in gates, with no engine, repository or sandbox. Keep it between patches, since it
// keeps its parsers. Safe to use from several threads.
class GateRunner {
 public:
  // `gates` run after the built-in ones.
  explicit GateRunner(const std::vector<std::shared_ptr<Gate>>& gates = {});

  // The findings of all gates, with the severities of the settings. Errors are as for Gate::Check.
  absl::StatusOr<std::vector<v1::Finding>> Check(const FileTree& base, const ChangeSet& changes,
                                                 const GateOptions& options = {}) const;

  // The same for an edit in any format. One that does not fit gives findings of the failure EDIT.
  absl::StatusOr<std::vector<v1::Finding>> Check(const FileTree& base, std::string_view patch,
                                                 const GateOptions& options = {}) const;

 private:
  std::shared_ptr<const GateSet> gates_;
};

}  // namespace patchvet
