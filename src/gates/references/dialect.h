// How the modules of a language offer names to each other, and use them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "syntax/tree.h"

namespace patchvet::references {

// A use of something that is defined elsewhere.
struct Use {
  std::string module;                // As it is written. Empty for the file's own top level.
  std::vector<std::string> members;  // From the module inwards.
  uint32_t line = 0;
  syntax::Node call;           // Set if the last member is called.
  bool may_be_global = false;  // The file lacks it, which is a fault only if it had that function.
};

// What cannot be told from the text is left out of `uses`, and counted in by `is_open`.
struct Module {
  std::set<std::string, std::less<>> names;
  bool is_open = false;  // It may offer other names too.
  // Those of `names` that are only ever one function, or one import.
  std::map<std::string, syntax::Node, std::less<>> functions;
  std::map<std::string, Use, std::less<>> imports;
  std::vector<Use> uses;
};

struct Location {
  enum Kind { kFound, kMissing, kUnknown };  // The last for packages, and for what a build makes.

  Kind kind = kUnknown;
  std::string path;  // If it is missing, where it should be.
};

struct Dialect {
  Module (*read)(const syntax::Tree&);
  Location (*locate)(const FileTree&, std::string_view importer, std::string_view module);
  // The name of a module within another, where a member can be one.
  std::string (*submodule)(std::string_view module, std::string_view member) = nullptr;
  // Why `call` cannot work, as the end of a sentence. Empty if it can.
  std::string (*misfit)(syntax::Node function, syntax::Node call) = nullptr;
  // The file that names a package's entry points, and how to read those.
  std::string_view manifest;
  std::vector<Use> (*read_entry_points)(std::string_view text) = nullptr;
  bool has_unbuilt_tests = false;  // A usual run leaves some files of tests out.
};

}  // namespace patchvet::references
