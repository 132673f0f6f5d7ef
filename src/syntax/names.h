#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "syntax/bindings.h"
#include "syntax/expressions.h"
#include "syntax/tree.h"

namespace patchvet::syntax {

// What the names in one file stand for, through imports, aliases and variables. After
// `import subprocess as sp` and `go = sp.run`, `go` stands for "subprocess.run".
//
// The result of a call ends in "()", and "?" is something that has no name outside the file:
// `parameter.cursor().execute` stands for "?.cursor().execute". For one thread at a time.
class Names {
 public:
  // Both must outlive this object.
  Names(const Tree& tree, const Bindings& bindings);

  // Several, if it depends on the path taken or on a wildcard import.
  const std::vector<std::string>& Of(Node expression);
  const std::vector<std::string>& OfCallee(Node call);

 private:
  using Candidates = std::vector<std::string>;

  Candidates Resolve(Node node);
  Candidates ResolveName(Node name);
  Candidates ResolveMember(Member member);
  Candidates ResolveCall(Node call);

  const Bindings& bindings_;
  std::multimap<std::string, std::string, std::less<>> imported_;
  std::unordered_map<uint32_t, Candidates> expressions_;
  std::unordered_map<uint32_t, Candidates> callees_;
  int steps_left_ = 0;
};

}  // namespace patchvet::syntax
