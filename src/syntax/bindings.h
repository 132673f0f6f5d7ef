#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

// One place where a variable gets its value.
struct Binding {
  enum Kind {
    kWhole,     // `name = value`
    kPart,      // `for name in value`, or `name, other = value`
    kAppended,  // `name += value`, or `name.append(value)`
    kUnknown,   // A parameter, function or class; it has no `value`.
  };

  Kind kind;
  Node site;
  Node value;
};

// The variables of one file, function by function. It follows the order of the text and knows
// nothing of other files, which is enough for rules that look at one function at a time.
class Bindings {
 public:
  // The tree must outlive this object.
  explicit Bindings(const Tree& tree);

  // The bindings whose value the name `use` may have there, the latest first.
  std::vector<Binding> Reaching(Node use) const;

 private:
  void Read(Node node);

  void Bind(Node target, Binding binding);
  void Add(Node name, const Binding& binding);

  // By the index of the scope and the name, in the order of the text.
  std::map<std::pair<uint32_t, std::string_view>, std::vector<Binding>> bindings_;
};

}  // namespace patchvet::syntax
