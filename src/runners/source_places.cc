#include "runners/source_places.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/finding.h"
#include "base/path.h"
#include "base/status.h"
#include "base/text.h"

namespace patchvet {

std::optional<std::string> SourcePlaces::InTree(std::string_view path,
                                                std::string_view folder) const {
  if (path.starts_with('/')) {
    const std::string normal = NormalPath(path);
    if (!IsWithin(normal, root_)) return std::nullopt;
    return NormalPath(RelativePath(normal, root_));
  }
  for (;; folder = Parent(folder)) {
    std::string candidate = NormalPath(JoinPath(folder, path));
    if (!candidate.empty() && tree_.Mode(candidate)) return candidate;
    if (folder.empty()) return std::nullopt;
  }
}

std::optional<std::string> SourcePlaces::FileInTree(std::string_view path,
                                                    std::string_view folder) const {
  std::optional<std::string> found = InTree(path, folder);
  if (!found || found->empty() || HasComponent(*found, "..")) return std::nullopt;
  const std::optional<FileMode> mode = tree_.Mode(*found);
  return mode && mode != FileMode::kFolder ? found : std::nullopt;
}

const std::string& SourcePlaces::Text(const std::string& path) {
  const auto [text, is_new] = texts_.try_emplace(path);
  if (is_new) text->second = tree_.Read(path).value_or(File{}).content;
  return text->second;
}

std::string_view SourcePlaces::Line(const std::string& path, uint32_t line) {
  const std::vector<std::string_view> lines = Lines(Text(path));
  return line >= 1 && line <= lines.size() ? lines[line - 1] : "";
}

void SourcePlaces::AddFrame(const Place& place, std::string_view function, v1::TestResult& result) {
  constexpr int kMostFrames = 16;
  const std::optional<std::string> file = FileInTree(place.path);
  if (!file || result.frames_size() == kMostFrames) return;
  const auto is_it = [&](const v1::Frame& frame) {
    return frame.path() == *file && frame.line() == place.line && frame.function() == function;
  };
  if (std::ranges::any_of(result.frames(), is_it)) return;
  v1::Frame& frame = *result.add_frames();
  frame.set_path(ToValidUtf8(*file));
  frame.set_line(place.line);
  frame.set_function(Abbreviate(function, 200));
  frame.set_source_line(Abbreviate(Line(*file, place.line), 400));
}

void SourcePlaces::AddOuterFrame(const Place& place, std::string_view function,
                                 v1::TestResult& result) {
  if (HasComponent(InTree(place.path).value_or(""), "vendor")) return;
  auto& frames = *result.mutable_frames();
  const int before = frames.size();
  AddFrame(place, function, result);
  std::rotate(frames.begin(), frames.begin() + before, frames.end());
}

void SourcePlaces::AddFramesFromText(std::string_view text, std::string_view folder,
                                     v1::TestResult& result) {
  static const LazyRE2 kPlace = {R"re(([^\s"'(:\[]+\.\w+)(?::|",? line |,? line )(\d+))re"};
  // The workspace's own path may hold spaces and brackets.
  std::string rest(text);
  RE2::GlobalReplace(&rest, "(file://)?" + RE2::QuoteMeta(root_ + '/'), "/./");
  re2::StringPiece input(rest);
  std::string path;
  uint32_t line = 0;
  while (RE2::FindAndConsume(&input, *kPlace, &path, &line)) {
    const auto file = FileInTree(path.starts_with("/./") ? root_ + path : path, folder);
    AddFrame({file ? *file : OnlyFileNamed(path), line}, "", result);
  }
  // Most stacks start with the innermost frame.
  if (!Contains(text, "most recent call last")) {
    std::reverse(result.mutable_frames()->begin(), result.mutable_frames()->end());
  }
}

std::string SourcePlaces::OnlyFileNamed(const std::string& name) {
  if (Contains(name, "/")) return "";
  if (by_name_.empty()) {
    for (const std::string& path : tree_.Paths()) {
      const auto [entry, is_new] = by_name_.emplace(BaseName(path), path);
      if (!is_new) entry->second.clear();
    }
  }
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? "" : found->second;
}

std::string SourcePlaces::AddBuildError(const Place& given, std::string_view message,
                                        runners::SuiteRun& suite) {
  constexpr int kMostErrors = 50;
  const std::optional<std::string> file = FileInTree(given.path);
  const Place place = file ? Place{*file, given.line, given.column} : Place();
  std::string text = place.path.empty() ? std::string(message)
                                        : fmt::format("{}:{}: {}", place.path, place.line, message);
  if (suite.build_errors_size() == kMostErrors) return text;
  v1::Finding finding = MakeFinding({.rule = "build-error",
                                     .failure = v1::Failure::BUILD,
                                     .path = place.path,
                                     .line = place.line,
                                     .column = place.column,
                                     .message = message,
                                     .source_line = Line(place.path, place.line)});
  const auto is_same = [&](const v1::Finding& other) {
    return other.path() == finding.path() && other.line() == finding.line() &&
           other.message() == finding.message();
  };
  if (std::ranges::none_of(suite.build_errors(), is_same)) {
    *suite.add_build_errors() = std::move(finding);
  }
  return text;
}

}  // namespace patchvet
