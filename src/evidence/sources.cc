#include "evidence/sources.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "gates/file_kinds.h"
#include "syntax/functions.h"

namespace patchvet::evidence {
namespace {

// Languages without a grammar here. A threshold must not pass them unseen.
constexpr std::string_view kOtherSource =
    ".php .cs .fs .kt .scala .groovy .swift .m .mm .dart .lua .pl .pm .ex .exs .erl .hs .ml "
    ".clj .jl .zig .pyx .vue .svelte .coffee";

std::string WhatIsMeasured() {
  std::vector<std::string_view> titles;
  for (const syntax::Language* language : syntax::Languages()) {
    if (language->evidence != nullptr) titles.push_back(language->title);
  }
  return fmt::format("only {} and {} are measured",
                     Join(std::span(titles).first(titles.size() - 1), ", "), titles.back());
}

std::string_view TextBefore(const ChangeSet& changes, const FileChange& change) {
  const FileChange* origin =
      change.renamed_from.empty() ? &change : FindChange(changes, change.renamed_from);
  return origin != nullptr && origin->before ? std::string_view(origin->before->content) : "";
}

}  // namespace

std::string InHex(std::string_view bytes, std::string_view prefix) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{}{:02x}", prefix, static_cast<uint8_t>(byte));
  return hex;
}

std::string PlainParameters(Node function, std::string_view kinds, size_t skipped) {
  std::vector<std::string_view> names;
  for (const Node parameter : syntax::Parameters(function) | std::views::drop(skipped)) {
    const Node name = syntax::ParameterName(parameter);
    if (!parameter.Is(kinds) || !name || name.start() != parameter.start()) return "";
    names.push_back(name.text());
  }
  return Join(names, ", ");
}

bool IsSource(const TestEnvironment& environment, const TestRunner& runner, Classifier& kinds,
              const FileChange& change) {
  const FileRole role = runner.RoleOf(change, environment.base);
  const std::string path = RelativePath(change.path, environment.project);
  if (role == FileRole::kTests || role == FileRole::kSettings || IsGenerated(path)) return false;
  return !kinds.IsTest(change.path) && (!IsSampleMaterial(path) || kinds.IsImported(change.path));
}

bool Source::Adds(uint32_t line) const {
  const auto range = std::ranges::lower_bound(added, line, {}, &LineRange::last);
  return range != added.end() && range->first <= line;
}

v1::WeakLine Source::Weak(uint32_t line) const {
  v1::WeakLine weak;
  weak.set_path(ToValidUtf8(path));
  weak.set_line(line);
  weak.set_source_line(Abbreviate(tree->lines().Line(line), kLongestShownLine));
  return weak;
}

absl::StatusOr<Sources> ReadSources(const ChangeSet& changes,
                                    const std::function<bool(const FileChange&)>& is_source,
                                    syntax::Parser& parser) {
  Sources sources;
  for (size_t i = 0; i < changes.size(); ++i) {
    const FileChange& change = changes[i];
    const std::string& path = change.path;
    if (!change.after || change.after->mode == FileMode::kSymlink) continue;
    const std::string& text = change.after->content;
    const syntax::Language* language = syntax::LanguageOf(path, text);
    const bool is_code = language != nullptr ? !language->is_glue && !language->IsStub(path)
                                             : IsOneOf(Extension(path), kOtherSource);
    if (!is_code || !is_source(change)) continue;
    const std::string_view before = TextBefore(changes, change);
    if (before == text) continue;
    Source source{.change = i, .path = path, .added = AddedLines(before, text)};
    if (language == nullptr || language->evidence == nullptr) {
      sources.unread.push_back({path, WhatIsMeasured()});
      continue;
    }
    const auto tree = parser.Parse(*language, text);
    if (!tree.ok() && !absl::IsAborted(tree.status())) return tree.status();
    if (!tree.ok() || (*tree)->root().has_error()) {
      sources.unread.push_back({path, "the grammar cannot read this file"});
      continue;
    }
    source.tree = *tree;
    source.before = parser.Parse(*language, before).value_or(nullptr);
    sources.read.push_back(std::move(source));
  }
  return sources;
}

std::string Spliced(std::string_view text, const std::vector<Splice>& splices) {
  std::string result;
  size_t done = 0;
  for (const Splice& splice : splices) {
    result.append(text.substr(done, splice.start - done)).append(splice.text);
    done = splice.end;
  }
  return result.append(text.substr(done));
}

}  // namespace patchvet::evidence
