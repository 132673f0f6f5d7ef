#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "syntax/worker/worker.h"

namespace patchvet::syntax {
namespace {

constexpr size_t kKeptQueries = 256;

struct Compiled {
  std::unique_ptr<TSQuery, decltype(&ts_query_delete)> query{nullptr, ts_query_delete};
  uint32_t error_offset = 0;
  TSQueryError error = TSQueryErrorNone;
};

// Compiling takes far longer than running, so each query is compiled once.
const Compiled& Compile(const TSLanguage* grammar, std::string_view text) {
  static std::map<std::pair<const TSLanguage*, std::string>, Compiled> known;
  if (known.size() > kKeptQueries) known.clear();
  const auto [entry, is_new] = known.try_emplace({grammar, std::string(text)});
  Compiled& compiled = entry->second;
  if (is_new) {
    compiled.query.reset(ts_query_new(grammar, text.data(), static_cast<uint32_t>(text.size()),
                                      &compiled.error_offset, &compiled.error));
  }
  return compiled;
}

std::string_view Describe(TSQueryError error) {
  switch (error) {
    case TSQueryErrorNodeType:
      return "the grammar has no such kind of node";
    case TSQueryErrorField:
      return "the grammar has no such field";
    case TSQueryErrorCapture:
      return "the pattern has no such capture";
    case TSQueryErrorStructure:
      return "the grammar never nests nodes in this way";
    default:
      return "invalid query syntax";
  }
}

std::string_view CaptureName(const TSQuery* query, uint32_t id) {
  uint32_t length = 0;
  const char* name = ts_query_capture_name_for_id(query, id, &length);
  return {name, length};
}

void WritePredicates(const TSQuery* query, uint32_t pattern, wire::Writer& out) {
  uint32_t count = 0;
  const TSQueryPredicateStep* steps = ts_query_predicates_for_pattern(query, pattern, &count);
  out.Number(count);
  for (const TSQueryPredicateStep& step : std::span(steps, count)) {
    if (step.type == TSQueryPredicateStepTypeCapture) {
      out.Number(static_cast<uint32_t>(wire::Step::kCapture));
      out.Text(CaptureName(query, step.value_id));
    } else if (step.type == TSQueryPredicateStepTypeString) {
      uint32_t length = 0;
      const char* text = ts_query_string_value_for_id(query, step.value_id, &length);
      out.Number(static_cast<uint32_t>(wire::Step::kText)).Text({text, length});
    } else {
      out.Number(static_cast<uint32_t>(wire::Step::kEnd)).Text("");
    }
  }
}

}  // namespace

void AnswerCompile(wire::Reader& in, wire::Writer& out) {
  const TSLanguage* grammar = Grammar(in.Text());
  const Compiled& compiled = Compile(grammar, in.Text());
  const TSQuery* query = compiled.query.get();
  if (query == nullptr) {
    out.Text(Describe(compiled.error)).Number(compiled.error_offset);
    return;
  }
  out.Text("").Number(ts_query_capture_count(query));
  for (uint32_t id = 0; id < ts_query_capture_count(query); ++id) out.Text(CaptureName(query, id));
  for (uint32_t pattern = 0; pattern < ts_query_pattern_count(query); ++pattern) {
    out.Number(ts_query_start_byte_for_pattern(query, pattern));
    WritePredicates(query, pattern, out);
  }
}

void AnswerMatch(wire::Reader& in, wire::Writer& out) {
  const TSLanguage* grammar = Grammar(in.Text());
  const TSQuery* query = Compile(grammar, in.Text()).query.get();
  if (query == nullptr) std::abort();
  const TSNode root = ParseSource(grammar, in.Text());

  TSQueryCursor* cursor = ts_query_cursor_new();
  ts_query_cursor_exec(cursor, query, root);
  for (TSQueryMatch match; ts_query_cursor_next_match(cursor, &match);) {
    out.Number(match.pattern_index).Number(match.capture_count);
    for (const TSQueryCapture& capture : std::span(match.captures, match.capture_count)) {
      out.Number(capture.index).Number(ts_node_start_byte(capture.node));
      out.Number(ts_node_end_byte(capture.node)).Number(ts_node_symbol(capture.node));
    }
  }
  ts_query_cursor_delete(cursor);
}

}  // namespace patchvet::syntax
