#include <set>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/rows.h"
#include "eval/suite/sets.h"

namespace patchvet {
namespace {

using eval::JsonMember;
using eval::JsonObject;

// "tasks" of "a/tasks.jsonl.gz".
std::string_view Stem(std::string_view path) {
  std::string_view name = BaseName(path);
  if (AsciiLower(name).ends_with(".gz")) name.remove_suffix(3);
  name.remove_suffix(Extension(name).size());
  return name;
}

// A task's relative paths start at its file's folder. `way_back` leads from the new one to that.
void AddMoved(const JsonMember& member, const std::string& way_back, JsonObject& out) {
  const std::string path = eval::JsonString(member.value).value_or("");
  if ((member.key == "repo" || member.key == "test_patch" || member.key == "hidden_tests") &&
      !path.empty() && !path.starts_with('/')) {
    const std::string moved = NormalPath(JoinPath(way_back, path));
    out.AddText(member.key, moved.empty() ? "." : moved);
  } else {
    out.Add(member.key, member.value);
  }
}

std::string Rewritten(const eval::Row& row, std::string_view set, const std::string& way_back) {
  const bool moves =
      !way_back.empty() && !row.Has("instance_id") && (row.Has("request") || row.Has("repo"));
  JsonObject out;
  if (!row.Has("task_id") && !row.Has("instance_id"))
    out.AddText(row.Has("FAIL_TO_PASS") ? "instance_id" : "task_id", row.Id());
  for (const JsonMember& member : row.members) {
    if (member.key == "set") continue;
    const auto inner = eval::JsonMembers(moves && member.key == "request" ? member.value : "");
    if (inner.ok()) {
      JsonObject request;
      for (const JsonMember& field : *inner) AddMoved(field, way_back, request);
      out.Add(member.key, request.Text());
    } else if (moves) {
      AddMoved(member, way_back, out);
    } else {
      out.Add(member.key, member.value);
    }
  }
  return out.AddText("set", set).Text() + '\n';
}

absl::StatusOr<std::string> MakeWayBack(const std::string& out, const std::string& dataset) {
  RETURN_IF_ERROR(MakeFolders(out));
  ASSIGN_OR_RETURN(const std::string from, RealPath(out));
  ASSIGN_OR_RETURN(const std::string to,
                   RealPath(Parent(dataset).empty() ? "." : std::string(Parent(dataset))));
  return from == to ? "" : RelativePath(to, from);
}

}  // namespace

absl::StatusOr<v1::DatasetSplit> SplitDataset(const v1::SplitRequest& request) {
  ASSIGN_OR_RETURN(const double share, eval::HeldOutShare(request));
  ASSIGN_OR_RETURN(eval::RowFile file, eval::ReadRows(request.dataset()));
  const absl::StatusOr<std::string> way_back =
      request.out().empty() ? "" : MakeWayBack(request.out(), request.dataset());
  if (!way_back.ok()) return InvalidArgument("cannot write: {}", Message(way_back.status()));

  v1::DatasetSplit split;
  std::string development;
  std::string held_out;
  std::set<std::string> ids;
  for (const eval::Row& row : file.rows) {
    const std::string id = row.Id();
    const absl::StatusOr<std::string_view> stated = eval::ReadSetName(row.Text("set"));
    if (!stated.ok()) {
      file.Refuse(row.line, Message(stated.status()));
    } else if (id.empty()) {
      file.Refuse(row.line, "the row has no `task_id` or `instance_id`");
    } else if (!ids.insert(id).second) {
      file.Refuse(row.line, fmt::format("an earlier row has the id `{}`", Abbreviate(id, 100)));
    } else {
      const std::string_view set = SetOf(id, *stated, share);
      *(set == kHeldOutSet ? split.add_held_out() : split.add_development()) = id;
      (set == kHeldOutSet ? held_out : development) += Rewritten(row, set, *way_back);
    }
  }
  split.mutable_bad_rows()->Add(file.bad_rows.begin(), file.bad_rows.end());
  if (ids.empty()) {
    return InvalidArgument(
        "{} has no tasks{}", request.dataset(),
        file.bad_rows.empty()
            ? ""
            : fmt::format("; line {}: {}", file.bad_rows[0].line(), file.bad_rows[0].message()));
  }

  const std::string stem = JoinPath(
      request.out().empty() ? Parent(request.dataset()) : request.out(), Stem(request.dataset()));
  split.set_development_file(fmt::format("{}.{}.jsonl", stem, kDevelopmentSet));
  split.set_held_out_file(fmt::format("{}.{}.jsonl", stem, kHeldOutSet));
  absl::Status written = WritePrivateFile(split.development_file(), development);
  written.Update(WritePrivateFile(split.held_out_file(), held_out));
  if (!written.ok()) return InvalidArgument("cannot write: {}", Message(written));
  return split;
}

}  // namespace patchvet
