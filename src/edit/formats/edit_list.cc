#include <fmt/core.h>

#include "edit/formats/reply.h"
#include "edit/limits.h"
#include "edit/text/line.h"

namespace patchvet::edit {
namespace {

std::string_view Fault(const v1::FileEdit& edit) {
  const int contents = int{edit.content_case() != v1::FileEdit::CONTENT_NOT_SET} +
                       int{!edit.replacements().empty()} + int{edit.remove()};
  const bool moves_or_marks =
      !edit.rename_from().empty() || edit.permission() != v1::Permission::UNSPECIFIED;
  if (edit.path().empty()) return "has no `path`";
  if (contents > 1) return "has more than one of `text`, `data`, `replacements` and `remove`";
  if (edit.remove() && moves_or_marks) return "has `remove` with `rename_from` or `permission`";
  if (contents == 0 && !moves_or_marks) return "has only a `path`, and does not say what to do";
  if (!v1::Permission::Value_IsValid(edit.permission())) return "has an unknown `permission`";
  if (CountNewlines(edit.text()) > kMostLines) return "has more lines than the limit allows";
  for (const v1::Replacement& replacement : edit.replacements()) {
    if (replacement.search().empty()) return "has a replacement whose `search` is empty";
  }
  return "";
}

Operation OperationOf(const v1::FileEdit& edit) {
  Operation operation{.path = edit.path(), .source = edit.rename_from()};
  if (edit.permission() != v1::Permission::UNSPECIFIED) {
    const bool executable = edit.permission() == v1::Permission::EXECUTABLE;
    operation.mode = executable ? FileMode::kExecutable : FileMode::kRegular;
  }
  if (edit.remove()) {
    operation.action = Operation::Action::kDelete;
  } else if (edit.content_case() == v1::FileEdit::kText) {
    operation.action = Operation::Action::kCreateOrModify;
    operation.content = WholeText{edit.text()};
  } else if (edit.content_case() == v1::FileEdit::kData) {
    operation.action = Operation::Action::kCreateOrModify;
    operation.content = Bytes{edit.data()};
  } else if (!edit.replacements().empty()) {
    auto& substitutions = operation.content.emplace<Substitutions>();
    for (const v1::Replacement& replacement : edit.replacements()) {
      substitutions.push_back({replacement.search(), replacement.replace()});
    }
  }
  return operation;
}

}  // namespace

std::vector<Operation> OperationsOfList(const std::vector<v1::FileEdit>& edits, Report& report) {
  if (edits.empty()) report.Refuse(Refusal::kNoEdit, "", "The list of edits is empty.");
  std::vector<Operation> operations;
  for (size_t i = 0; i < edits.size(); ++i) {
    if (const std::string_view fault = Fault(edits[i]); !fault.empty()) {
      report.Refuse(
          Refusal::kMalformed, "",
          fmt::format("Edit {} of the list, for {}, {}.", i + 1, Quote(edits[i].path()), fault));
    } else {
      operations.push_back(OperationOf(edits[i]));
    }
  }
  return operations;
}

}  // namespace patchvet::edit
