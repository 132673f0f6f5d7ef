// Finding the edits in a reply: a text that may also hold prose, or a list.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "edit/operation.h"
#include "edit/report.h"
#include "patchvet/v1/edit.pb.h"

namespace patchvet::edit {

// An edit's text, free of the ways in which it was saved: UTF-8, with a newline after each line.
class Reply {
 public:
  explicit Reply(std::string_view saved);

  std::string_view text() const { return text_; }
  bool stops_within_line() const { return stops_within_line_; }

 private:
  std::string text_;
  bool stops_within_line_ = false;
};

// Whether a path, as written, names an existing file.
using FileTest = std::function<bool(std::string_view)>;

// The operations point into `reply`. They mean nothing if `report` then holds a refusal.
std::vector<Operation> ReadOperations(const Reply& reply, const FileTest& is_file, Report& report);

// The operations point into `edits`.
std::vector<Operation> OperationsOfList(const std::vector<v1::FileEdit>& edits, Report& report);

}  // namespace patchvet::edit
