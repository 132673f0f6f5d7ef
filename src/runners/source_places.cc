#include "runners/source_places.h"

#include <algorithm>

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

const std::string& SourcePlaces::Text(const std::string& path) {
  const auto [text, is_new] = texts_.try_emplace(path);
  if (is_new) text->second = tree_.Read(path).value_or(File{}).content;
  return text->second;
}

std::string_view SourcePlaces::Line(const std::string& path, uint32_t line) {
  const std::vector<std::string_view> lines = Lines(Text(path));
  return line >= 1 && line <= lines.size() ? lines[line - 1] : "";
}

void SourcePlaces::AddOuterFrame(const Place& place, std::string_view function,
                                 v1::TestResult& result) {
  constexpr int kMostFrames = 16;
  if (result.frames_size() == kMostFrames || HasComponent(place.path, "vendor") ||
      Text(place.path).empty()) {
    return;
  }
  v1::Frame& frame = *result.add_frames();
  frame.set_path(ToValidUtf8(place.path));
  frame.set_line(place.line);
  frame.set_function(Abbreviate(function, 200));
  frame.set_source_line(Abbreviate(Line(place.path, place.line), 400));
  auto& frames = *result.mutable_frames();
  for (int i = frames.size() - 1; i > 0; --i) frames.SwapElements(i, i - 1);
}

std::string SourcePlaces::AddBuildError(const Place& place, std::string_view message,
                                        runners::SuiteRun& suite) {
  constexpr int kMostErrors = 50;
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
