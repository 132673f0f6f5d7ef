

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/analysis/sides.h"
#include "syntax/definitions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"
#include "syntax/signatures.h"

namespace patchvet {
namespace {

using syntax::Definition;
using syntax::Node;
using Definitions = std::vector<const Definition*>;

constexpr size_t kLongestSignature = 1000;
// Overloads beyond so many are paired by their order alone.
constexpr size_t kMostOverloads = 50;

// A type's members are compared by themselves.
std::string OwnCode(const Definition& definition) {
  const Node whole = syntax::WithDecorators(definition.node);
  if (!definition.is_type) return syntax::NormalCode(whole);
  std::string text = syntax::NormalCode(whole, [&](Node part) {
    if (part == whole || part == definition.node) return false;
    return syntax::IsFunction(part) || syntax::IsType(part) || syntax::FunctionDeclarator(part) ||
           part.Is(&syntax::Kinds::decorated);
  });
  std::erase(text, '\n');
  return text;
}

class Comparison {
 public:
  Comparison(const FileTree& base, v1::Analysis& analysis) : base_(base), analysis_(analysis) {}

  void AddFile(const Sides& file) {
    const std::vector<Definition> before = DefinitionsOf(file, file.before.get());
    const std::vector<Definition> after = DefinitionsOf(file, file.after.get());
    std::map<std::string_view, std::pair<Definitions, Definitions>> by_name;
    for (const Definition& old : before) by_name[old.name].first.push_back(&old);
    for (const Definition& now : after) by_name[now.name].second.push_back(&now);
    for (auto& [name, sides] : by_name) Pair(file, sides.first, sides.second);
  }

  void Finish() {
    for (const Loose& gone : gone_) {
      const v1::Definition& row = analysis_.removed(gone.row);
      if (!IsStillOffered(gone) && !IsOnlyMisread(*gone.file, row))
        *analysis_.add_signatures_changed() = row;
    }
    for (auto* list : {analysis_.mutable_added(), analysis_.mutable_changed(),
                       analysis_.mutable_removed(), analysis_.mutable_signatures_changed()}) {
      std::sort(list->pointer_begin(), list->pointer_end(),
                [](const v1::Definition* a, const v1::Definition* b) {
                  return std::forward_as_tuple(a->path(), a->line(), a->name()) <
                         std::forward_as_tuple(b->path(), b->line(), b->name());
                });
    }
  }

 private:
  // A public definition that one side of a file lacks.
  struct Loose {
    const Sides* file;
    std::string name;
    std::string shape;
    int row = 0;
  };

  std::vector<Definition> DefinitionsOf(const Sides& file, const syntax::Tree* tree) const {
    if (tree == nullptr) return {};
    std::vector<Definition> definitions = syntax::FindDefinitions(*tree, file.path);
    for (Definition& definition : definitions) definition.is_public &= !file.is_test;
    if (const auto hide = tree->language().hide) hide(file.path, base_, definitions);
    return definitions;
  }

  void Pair(const Sides& file, Definitions& before, Definitions& after) {
    const auto shape = [&](const Definition* some) { return CallShape(*some); };
    const auto text = [](const Definition* some) {
      return syntax::WithDecorators(some->node).text();
    };
    const auto pair_by = [&](const auto& key) {
      if (before.size() > kMostOverloads || after.size() > kMostOverloads) return;
      std::erase_if(before, [&](const Definition* old) {
        const auto now = std::ranges::find(after, key(old), key);
        if (now == after.end()) return false;
        Compare(file, *old, **now);
        after.erase(now);
        return true;
      });
    };
    const Definitions all_after = after;
    if (before.size() > 1 || after.size() > 1) {
      pair_by(text);
      pair_by(shape);
    }
    const size_t paired = std::min(before.size(), after.size());
    for (size_t i = 0; i < paired; ++i) Compare(file, *before[i], *after[i]);
    for (const Definition* now : std::span(after).subspan(paired)) {
      *analysis_.add_added() = Describe(file, nullptr, now);
      if (now->is_public) new_.emplace(now->name, Loose{&file, now->name, shape(now)});
    }
    for (const Definition* old : std::span(before).subspan(paired)) {
      // A prototype and its definition are one function.
      const bool has_twin = all_after.size() <= kMostOverloads &&
                            std::ranges::count(all_after, shape(old), shape) > 0;
      if (old->is_public && !has_twin) {
        gone_.push_back({&file, old->name, shape(old), analysis_.removed_size()});
      }
      *analysis_.add_removed() = Describe(file, old, nullptr);
    }
  }

  void Compare(const Sides& file, const Definition& old, const Definition& now) {
    const bool keeps_access = old.is_public == now.is_public;
    const bool is_same =
        syntax::WithDecorators(old.node).text() == syntax::WithDecorators(now.node).text() ||
        OwnCode(old) == OwnCode(now);
    if (is_same && keeps_access) return;
    const v1::Definition& row = *analysis_.add_changed() = Describe(file, &old, &now);
    if (old.is_public && (!keeps_access || CallShape(old) != CallShape(now))) {
      *analysis_.add_signatures_changed() = row;
    }
  }

  // Whether callers still find it under its old name, though it stands elsewhere.
  bool IsStillOffered(const Loose& gone) {
    const auto may_move = gone.file->language().may_move;
    const auto [first, last] = new_.equal_range(gone.name);
    return std::any_of(first, last, [&](const auto& entry) {
      const Loose& now = entry.second;
      return now.shape == gone.shape &&
             (ModuleOf(*gone.file) == ModuleOf(*now.file) ||
              (may_move != nullptr && may_move(gone.name, gone.file->path, now.file->path)) ||
              IsImported(gone));
    });
  }

  // A macro can hide from the grammar a definition that is still there.
  static bool IsOnlyMisread(const Sides& file, const v1::Definition& row) {
    return file.after && file.after->root().has_error() && file.language().has_macros &&
           Contains(file.after->source(), row.base_signature());
  }

  // The same for "a/b.x" and the index file of "a/b".
  static std::string_view ModuleOf(const Sides& file) {
    const std::string_view path =
        file.path.substr(0, file.path.size() - Extension(file.path).size());
    return BaseName(path) == file.language().index_file ? Parent(path) : path;
  }

  bool IsImported(const Loose& gone) {
    if (!gone.file->after) return false;
    const auto [known, is_new] = import_texts_.try_emplace(gone.file);
    if (is_new) {
      for (const syntax::Import& import : syntax::FindImports(*gone.file->after)) {
        known->second.append(import.node.Enclosing(&syntax::Kinds::reexports).text()).append("\n");
      }
    }
    const RE2 name(fmt::format(R"(\*|\b{}\b)", RE2::QuoteMeta(Split(gone.name, '.')[0])),
                   RE2::Latin1);
    return RE2::PartialMatch(known->second, name);
  }

  static v1::Definition Describe(const Sides& file, const Definition* old, const Definition* now) {
    const Definition& shown = now != nullptr ? *now : *old;
    v1::Definition row;
    row.set_path(ToValidUtf8(file.path));
    row.set_name(ToValidUtf8(shown.name));
    row.set_kind(shown.is_type ? "class" : "function");
    row.set_line((shown.name_node ? shown.name_node : shown.node).line());
    row.set_is_public(shown.is_public);
    if (now != nullptr) row.set_signature(Abbreviate(Signature(*now), kLongestSignature));
    if (old != nullptr) row.set_base_signature(Abbreviate(Signature(*old), kLongestSignature));
    return row;
  }

  const FileTree& base_;
  v1::Analysis& analysis_;
  std::vector<Loose> gone_;
  std::multimap<std::string, Loose> new_;
  std::map<const Sides*, std::string> import_texts_;
};

}  // namespace

void CompareDefinitions(std::span<const Sides> files, const FileTree& base,
                        v1::Analysis& analysis) {
  Comparison comparison(base, analysis);
  for (const Sides& file : files) comparison.AddFile(file);
  comparison.Finish();
}

}  // namespace patchvet
