// The files of one package as its targets take them in, and what a change to them needs of a build.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/document.h"
#include "ecosystems/rust/cfg_scan.h"
#include "patchvet/files.h"

namespace patchvet::rust {

// A condition's name for a feature starts with this.
inline constexpr std::string_view kFeature = "feature=";

// Whether the compiler sets a name of its own for a test build on this host.
bool IsSetOnHost(const std::string& name);

// Lines that a change adds or removes.
struct ChangedPart {
  uint32_t line = 0;     // In the patched file. 0 for lines that are gone.
  Condition condition;   // Within the file.
  bool is_code = false;  // Not only documentation, or an attribute of code that is built anyway.
};

class PackageSource {
 public:
  // `tree` must outlive this object.
  PackageSource(const FileTree& tree, const std::string& package);

  // When some target of `cargo test` takes the file in. Null if none does, as far as can be seen.
  const Condition* ConditionOf(const std::string& path) const;
  // One for each condition.
  std::vector<ChangedPart> ChangedParts(std::string_view before, std::string_view after) const;

  // When the tests of a file are compiled.
  std::vector<Condition> TestsIn(const std::string& path) const;
  std::vector<std::string> Files() const;

  // When the library or a program refuses to compile, and when it needs a nightly compiler.
  const Condition& refused() const { return refused_; }
  const Condition& unstable() const { return unstable_; }

 private:
  const std::string* Scan(const CfgOutline::Module& module, int depth);
  void Reach(const CfgOutline::Module& module, const Condition& above, int depth);

  const FileTree& tree_;
  CfgMacros macros_;
  std::map<std::string, CfgOutline> files_;
  std::map<std::string, Condition> conditions_;
  Condition refused_ = Condition::Any({});
  Condition unstable_ = Condition::Any({});
};

}  // namespace patchvet::rust
