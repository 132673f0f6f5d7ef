// The modules, packages and files of a Go project, read without the go command.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "runners/parsed_source.h"

namespace patchvet::go {

inline bool IsTestFile(std::string_view path) { return path.ends_with("_test.go"); }

// Whether `./...` in `from` passes over `path`, for the name of a folder or file on the way.
bool IsIgnored(std::string_view path, std::string_view from);

// One entry of a go.mod or go.work, whether it stands in a block or not.
struct Directive {
  std::vector<std::string> words;
  size_t line = 0;  // From 0.

  bool operator==(const Directive& other) const { return words == other.words; }
};
std::vector<Directive> ReadDirectives(std::string_view text, std::string_view verb);

// Of the package in `folder`. Empty if it is in no module.
std::string ImportPath(const FileTree& tree, std::string_view folder);

// The folders, from the project's, in which `./...` finds tests.
std::set<std::string> ModulesWithTests(const FileTree& tree, const std::string& project);
// The same for the modules that a go.work uses.
std::set<std::string> ModulesOfWorkspace(const FileTree& tree, const std::string& project);
// Whether a go.work above it leaves it out. The go command then works there only with GOWORK=off.
bool IsOutsideWorkspace(const FileTree& tree, const std::string& module);

// What a file of Go says, by its syntax tree.
class SourceFile : public ParsedSource {
 public:
  explicit SourceFile(std::string_view text) : ParsedSource("go", text) {}

  std::string_view Package() const;
  std::string BuildConstraint() const;
  bool ImportsWithin(std::string_view import_path) const;
  // By name, and without methods. There may be several of `init`.
  std::multimap<std::string_view, syntax::Node> Functions() const;
};

}  // namespace patchvet::go
