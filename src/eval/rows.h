// Files of rows: JSONL, a JSON list or a keyed object, plain or gzipped.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "eval/json_text.h"
#include "patchvet/v1/eval.pb.h"

namespace patchvet::eval {

// One object. It points into its RowFile's `content`.
struct Row {
  // The member's JSON. Empty if there is none.
  std::string_view Raw(std::string_view name) const;
  bool Has(std::string_view name) const { return !Raw(name).empty(); }

  // A string's content, or a number as it is written. Empty for any other value, or none.
  std::string Text(std::string_view name) const;

  // A list of strings, or a string that holds one. Empty if absent or null.
  absl::StatusOr<std::vector<std::string>> List(std::string_view name) const;

  // `instance_id`, `task_id`, the key, or what other data sets call it.
  std::string Id() const;

  uint32_t line = 0;
  std::string key;        // In a keyed object.
  std::string_view json;  // All of it.
  std::vector<JsonMember> members;
};

struct RowFile {
  void Refuse(uint32_t line, std::string_view why);
  // The error for a file of which no row can be used.
  absl::Status NothingUsable(std::string_view what) const;

  std::string path;
  std::shared_ptr<const std::string> content;
  std::vector<Row> rows;
  std::vector<v1::BadRow> bad_rows;
};

// In a keyed object, a list stands for a row for each of its items, and a string or null for a
// row with only the member `value`. InvalidArgument if the file cannot be read.
absl::StatusOr<RowFile> ReadRows(const std::string& path);
RowFile ParseRows(std::string path, std::string content);

}  // namespace patchvet::eval
