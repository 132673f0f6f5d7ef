#include "runners/reports/project_frames.h"

#include <algorithm>
#include <vector>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {

void ProjectFrames::Add(std::string_view path, uint32_t line, std::string_view function,
                        v1::TestResult& result) {
  constexpr int kMostFrames = 16;
  const std::string in_tree = NormalPath(path);
  const auto is_it = [&](const v1::Frame& frame) {
    return frame.path() == in_tree && frame.line() == line;
  };
  if (result.frames_size() == kMostFrames || in_tree.starts_with('/') ||
      in_tree.starts_with("../") || std::ranges::any_of(result.frames(), is_it)) {
    return;
  }
  const auto [source, is_new] = sources_.try_emplace(in_tree);
  if (is_new) source->second = tree_.Read(in_tree).value_or(File{}).content;
  if (source->second.empty()) return;

  v1::Frame& frame = *result.add_frames();
  frame.set_path(ToValidUtf8(in_tree));
  frame.set_line(line);
  frame.set_function(Abbreviate(function, 200));
  const std::vector<std::string_view> lines = Lines(source->second);
  if (line >= 1 && line <= lines.size()) frame.set_source_line(Abbreviate(lines[line - 1], 400));
}

void ProjectFrames::AddFromText(std::string_view text, v1::TestResult& result) {
  static const LazyRE2 kPlace = {R"re(([^\s"'(:\[]+\.\w+)(?::|",? line |,? line )(\d+))re"};
  // The workspace's own path may hold spaces and brackets.
  std::string rest(text);
  RE2::GlobalReplace(&rest, "(file://)?" + RE2::QuoteMeta(root_ + '/'), "/./");
  re2::StringPiece input(rest);
  std::string path;
  uint32_t line = 0;
  while (RE2::FindAndConsume(&input, *kPlace, &path, &line)) {
    std::string in_tree = InTree(path.starts_with("/./") ? root_ + path : path);
    if (in_tree.empty() && !Contains(path, "/")) in_tree = OnlyFileNamed(path);
    if (!in_tree.empty()) Add(in_tree, line, "", result);
  }
  // Only Python lists the outermost frame first.
  if (!Contains(text, "most recent call last")) {
    std::reverse(result.mutable_frames()->begin(), result.mutable_frames()->end());
  }
}

std::string ProjectFrames::OnlyFileNamed(const std::string& name) {
  if (by_name_.empty()) {
    for (const std::string& path : tree_.Paths()) {
      const auto [entry, is_new] = by_name_.emplace(BaseName(path), path);
      if (!is_new) entry->second.clear();
    }
  }
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? "" : found->second;
}

std::string ProjectFrames::InTree(std::string_view path) const {
  const std::string absolute =
      NormalPath(path.starts_with('/') ? path : JoinPath(JoinPath(root_, project_), path));
  if (!IsWithin(absolute, root_)) return "";
  std::string in_tree = RelativePath(absolute, root_);
  const std::optional<FileMode> mode = tree_.Mode(in_tree);
  return mode && mode != FileMode::kFolder ? in_tree : "";
}

}  // namespace patchvet
