#include <algorithm>
#include <cstdlib>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "syntax/source_text.h"
#include "syntax/worker/worker.h"

#define PATCHVET_GRAMMAR(name) extern "C" const TSLanguage* tree_sitter_##name();
#include "grammars.inc"
#undef PATCHVET_GRAMMAR

namespace patchvet::syntax {
namespace {

using wire::NodeRecord;

constexpr size_t kKeptTrees = 4;
constexpr size_t kLargestKeptSource = 256 << 10;

using OwnedTree = std::unique_ptr<TSTree, decltype(&ts_tree_delete)>;

struct Parsed {
  const TSLanguage* grammar;
  std::string source;
  OwnedTree tree;
};

uint32_t Flags(TSNode node) {
  uint32_t flags = 0;
  if (ts_node_is_named(node)) flags |= NodeRecord::kNamed;
  if (ts_node_is_extra(node)) flags |= NodeRecord::kExtra;
  if (ts_node_is_error(node)) flags |= NodeRecord::kError | NodeRecord::kHasError;
  if (ts_node_is_missing(node)) flags |= NodeRecord::kMissing;
  if (ts_node_has_error(node)) flags |= NodeRecord::kHasError;
  return flags;
}

// With a cursor: trees can be deeper than the stack.
std::vector<NodeRecord> Flatten(TSNode root) {
  std::vector<NodeRecord> records;
  records.reserve(ts_node_descendant_count(root));
  TSTreeCursor cursor = ts_tree_cursor_new(root);
  uint32_t parent = 0;
  while (true) {
    const TSNode node = ts_tree_cursor_current_node(&cursor);
    const auto index = static_cast<uint32_t>(records.size());
    records.push_back({.start = ts_node_start_byte(node),
                       .end = ts_node_end_byte(node),
                       .parent = parent,
                       .after = index + 1,
                       .kind = ts_node_symbol(node),
                       .field = ts_tree_cursor_current_field_id(&cursor),
                       .flags = Flags(node)});
    if (ts_tree_cursor_goto_first_child(&cursor)) {
      parent = index;
      continue;
    }
    while (!ts_tree_cursor_goto_next_sibling(&cursor)) {
      if (!ts_tree_cursor_goto_parent(&cursor)) {
        ts_tree_cursor_delete(&cursor);
        return records;
      }
      records[parent].after = static_cast<uint32_t>(records.size());
      parent = records[parent].parent;
    }
  }
}

TSPoint PointAt(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return {static_cast<uint32_t>(std::ranges::count(before, '\n')),
          static_cast<uint32_t>(offset - (before.rfind('\n') + 1))};
}

// A copy of the tree of `old`, told how `source` differs. Null unless much of the text is shared.
OwnedTree EditedTree(const Parsed& old, std::string_view source) {
  const std::string_view before = old.source;
  const auto [head, end] = DifferingSpan(source, before);
  const size_t tail = source.size() - end;
  if (head + tail < source.size() / 4) return {nullptr, ts_tree_delete};

  const TSInputEdit edit{.start_byte = static_cast<uint32_t>(head),
                         .old_end_byte = static_cast<uint32_t>(before.size() - tail),
                         .new_end_byte = static_cast<uint32_t>(source.size() - tail),
                         .start_point = PointAt(before, head),
                         .old_end_point = PointAt(before, before.size() - tail),
                         .new_end_point = PointAt(source, source.size() - tail)};
  OwnedTree tree(ts_tree_copy(old.tree.get()), ts_tree_delete);
  ts_tree_edit(tree.get(), &edit);
  return tree;
}

bool HasError(const OwnedTree& tree) { return ts_node_has_error(ts_tree_root_node(tree.get())); }

// One file comes in many versions: the base's and each attempt's. Reusing a tree saves most of the
// parse. Recovery from errors depends on what is reused, so a tree with errors is made afresh.
OwnedTree Parse(const TSLanguage* grammar, std::string_view source,
                const std::list<Parsed>& recent) {
  static TSParser* const parser = ts_parser_new();
  if (!ts_parser_set_language(parser, grammar)) std::abort();
  const auto parse = [&](const TSTree* old) {
    TSTree* tree =
        ts_parser_parse_string(parser, old, source.data(), static_cast<uint32_t>(source.size()));
    if (tree == nullptr) std::abort();
    return OwnedTree(tree, ts_tree_delete);
  };
  for (const Parsed& old : recent) {
    if (old.grammar != grammar || HasError(old.tree)) continue;
    if (const OwnedTree edited = EditedTree(old, source)) {
      if (OwnedTree tree = parse(edited.get()); !HasError(tree)) return tree;
      break;
    }
  }
  return parse(nullptr);
}

}  // namespace

const TSLanguage* Grammar(std::string_view name) {
#define PATCHVET_GRAMMAR(known) \
  if (name == #known) return tree_sitter_##known();
#include "grammars.inc"  // NOLINT(readability-duplicate-include)
#undef PATCHVET_GRAMMAR
  std::abort();
}

TSNode ParseSource(const TSLanguage* grammar, std::string_view source) {
  static std::list<Parsed> recent;
  const auto known = std::ranges::find_if(recent, [&](const Parsed& parsed) {
    return parsed.grammar == grammar && parsed.source == source;
  });
  if (known != recent.end()) {
    recent.splice(recent.begin(), recent, known);
  } else {
    recent.remove_if([](const Parsed& old) { return old.source.size() > kLargestKeptSource; });
    if (recent.size() == kKeptTrees) recent.pop_back();
    recent.push_front({grammar, std::string(source), Parse(grammar, source, recent)});
  }
  return ts_tree_root_node(recent.front().tree.get());
}

void AnswerParse(wire::Reader& in, wire::Writer& out) {
  const TSLanguage* grammar = Grammar(in.Text());
  const std::vector<NodeRecord> records = Flatten(ParseSource(grammar, in.Text()));

  const uint32_t kinds = ts_language_symbol_count(grammar);
  out.Number(kinds);
  for (uint32_t kind = 0; kind < kinds; ++kind) {
    out.Text(ts_language_symbol_name(grammar, static_cast<TSSymbol>(kind)));
  }
  const uint32_t fields = ts_language_field_count(grammar);
  out.Number(fields + 1).Text("");
  for (uint32_t field = 1; field <= fields; ++field) {
    out.Text(ts_language_field_name_for_id(grammar, static_cast<TSFieldId>(field)));
  }
  out.Text({reinterpret_cast<const char*>(records.data()), records.size() * sizeof(NodeRecord)});
}

}  // namespace patchvet::syntax
