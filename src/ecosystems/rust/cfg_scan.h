// Under which conditions each part of a Rust file is compiled. Their names are as in `unix`, `test`
// and `feature=std`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runners/build_variants.h"

namespace patchvet::rust {

struct CfgOutline {
  // What a `cfg` covers. The first is the whole file.
  struct Scope {
    size_t parent = 0;
    Condition condition;  // Beside the parent's.
    uint32_t line = 0;
    bool is_attribute = false;  // A `cfg_attr`, which adds to code that is compiled anyway.
  };
  // Lines of code, and the documentation above them.
  struct Stretch {
    uint32_t doc_line = 0;
    uint32_t line = 0;
    uint32_t last_line = 0;
    size_t scope = 0;
  };
  // A file that this one takes in.
  struct Module {
    std::vector<std::string> paths;  // It is the first that exists.
    bool by_path = false;            // Its own modules are beside it, whatever its name.
    size_t scope = 0;
  };

  std::vector<Scope> scopes = {Scope()};
  std::vector<Stretch> stretches;
  std::vector<Module> modules;
  // These are scopes.
  size_t whole = 0;  // That of the file's own `#![cfg]`.
  std::vector<size_t> tests;
  std::vector<size_t> errors;    // `compile_error!`.
  std::vector<size_t> unstable;  // `#![feature]`.

  Condition ConditionOf(size_t scope) const;
};

// By name, the macros that put one condition on each of the items that they are given.
using CfgMacros = std::map<std::string, Condition, std::less<>>;

struct ScanContext {
  std::string_view path;
  std::string_view folder;  // Of its modules.
  CfgMacros& macros;        // The file's own are added.
  // Called in the order of the text, since a module may define macros for what follows it.
  std::function<void(const CfgOutline::Module&)> on_module;
};

CfgOutline OutlineCfgs(std::string_view source, const ScanContext& context);

}  // namespace patchvet::rust
