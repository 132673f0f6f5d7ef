// What the files of a Go project say, read without the go command.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"

namespace patchvet::go {

inline bool IsTestFile(std::string_view path) { return path.ends_with("_test.go"); }

// Whether `./...` in `from` passes over `path`, for the name of a folder or file on the way.
bool IsIgnored(std::string_view path, std::string_view from);

// The folder of the nearest file called `name`, in `folder` or above it.
std::optional<std::string> NearestWith(const FileTree& tree, std::string_view folder,
                                       std::string_view name);

// One entry of a go.mod or go.work, whether it stands in a block or not.
struct Directive {
  std::string verb;
  std::vector<std::string> words;
  size_t line = 0;  // From 0.

  bool operator==(const Directive& other) const {
    return verb == other.verb && words == other.words;
  }
};
std::vector<Directive> ReadDirectives(std::string_view text, std::string_view verb);

// Of the package in `folder`. Empty if it is in no module.
std::string ImportPath(const FileTree& tree, std::string_view folder);

// These go by the layout that gofmt gives. The results point into `source`.
struct Function {
  std::string_view name;
  std::string_view code;  // All that follows its name.
};
std::vector<Function> Functions(std::string_view source);
std::string PackageName(std::string_view source);
std::string BuildConstraint(std::string_view source);
std::vector<std::string> Imports(std::string_view source);

}  // namespace patchvet::go
