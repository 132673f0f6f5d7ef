#include "workspace/changes.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/str_replace.h>

#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "edit/limits.h"
#include "project/file_conventions.h"
#include "snapshot/attributes.h"

namespace patchvet::scratch {
namespace {

using Node = LayerStack::Node;

constexpr size_t kLargestIgnoreFile = 256 << 10;

// The rules of .gitignore files. libgit2 applies them only to a folder on disk.
class IgnoreRules {
 public:
  // Adds the file that `folder` has. Add a folder's after those of the folders above it.
  void Add(std::string_view folder, std::string_view text) {
    const std::string decoded = DecodeSavedText(text);
    for (std::string_view line : Lines(decoded)) {
      while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
      if (line.starts_with('#')) continue;
      const bool negated = ConsumePrefix(line, "!");
      const bool folders_only = line.ends_with('/');
      if (folders_only) line.remove_suffix(1);
      if (!line.empty())
        rules_.push_back({std::string(folder), std::string(line), negated, folders_only});
    }
  }

  // Of `path` itself. All that is in an ignored folder is ignored too, whatever this says.
  bool Ignores(std::string_view path, bool is_folder) const {
    const std::string name(BaseName(path));
    for (const Rule& rule : std::views::reverse(rules_)) {
      if ((rule.folders_only && !is_folder) || !IsWithin(Parent(path), rule.folder)) continue;
      // Most rules fail here, at little cost.
      if (fnmatch(std::string(BaseName(rule.glob)).c_str(), name.c_str(), 0) != 0) continue;
      if (GlobMatchesWhole(rule.glob, RelativePath(path, rule.folder))) return !rule.negated;
    }
    return false;
  }

 private:
  struct Rule {
    std::string folder;
    std::string glob;
    bool negated = false;
    bool folders_only = false;
  };

  std::vector<Rule> rules_;
};

// Finds the paths whose files may differ from the base's.
class TouchedPaths {
 public:
  TouchedPaths(const State& state, const FileTree& base, const LeftOut& left_out)
      : stack_(state.Stack()),
        ground_(state.BaseImage()),
        depth_(state.depth()),
        base_(base),
        left_out_(left_out) {
    VisitFolder(stack_.Root(), /*ignored=*/false);
  }

  const std::set<std::string>& paths() const { return paths_; }

 private:
  void VisitFolder(const Node& folder, bool ignored) {
    if (folder.layers.back() < depth_) AddTrackedBelow(folder.path);
    if (const auto file = stack_.Child(folder, ".gitignore"); file && S_ISREG(file->info.st_mode)) {
      rules_.Add(folder.path, stack_.Read(*file, kLargestIgnoreFile).value_or(File()).content);
    }
    for (const std::string& name : stack_.Names(folder, depth_)) {
      Visit(JoinPath(folder.path, name), stack_.Child(folder, name), ignored);
    }
  }

  void Visit(const std::string& path, const std::optional<Node>& node, bool in_ignored_folder) {
    const std::optional<FileMode> tracked = base_.Mode(path);
    if (tracked == FileMode::kSubmodule || left_out_(path)) return;
    const bool was_folder = tracked == FileMode::kFolder;
    const bool is_folder = node && node->IsFolder();
    if (was_folder && !is_folder) AddTrackedBelow(path);
    if (tracked && !was_folder) paths_.insert(path);
    if (!node) return;

    const bool ignored =
        in_ignored_folder || rules_.Ignores(path, is_folder) || (!was_folder && IsNoWork(*node));
    if (is_folder && (was_folder || !ignored)) VisitFolder(*node, ignored);
    // What the ground has and the base lacks came from the set-up or from the host.
    if (!is_folder && !ignored && (was_folder || !ground_.Find(path))) paths_.insert(path);
  }

  bool IsNoWork(const Node& node) const {
    const std::string_view name = BaseName(node.path);
    if (AsciiLower(name) == ".git") return true;
    const auto holds = [&](std::string_view marker) {
      return stack_.Child(node, marker).has_value();
    };
    return node.IsFolder() &&
           (IsDependencyFolder(name) || IsCacheFolder(name) ||
            std::ranges::any_of(AllListed(&FileConventions::dependency_markers), holds));
  }

  void AddTrackedBelow(const std::string& folder) {
    if (base_.Mode(folder) != FileMode::kFolder) return;
    for (const std::string& path : PathsBelow(base_.Paths(), folder)) {
      // Layers lack committed bytecode.
      if (!left_out_(path) && ground_.Find(path)) paths_.insert(path);
    }
  }

  const LayerStack stack_;
  const LayerStack ground_;
  const size_t depth_;
  const FileTree& base_;
  const LeftOut& left_out_;
  IgnoreRules rules_;
  std::set<std::string> paths_;
};

bool IsFile(std::optional<FileMode> mode) {
  return mode && mode != FileMode::kFolder && mode != FileMode::kSubmodule;
}

// As `git add` would. `first` has the files as the workspace began with them.
void MakeAsStored(FileChange& change, Attributes::Conversion conversion, const LayerStack& first) {
  const std::optional<Node> node = first.Find(change.path);
  if (!change.after) return;
  std::string& content = change.after->content;
  const absl::StatusOr<File> was = node ? first.Read(*node, content.size()) : NotFound("it is new");
  if (change.before && was.ok() && was->content == content) {
    content = change.before->content;
  } else if (conversion != Attributes::Conversion::kLfs && !Contains(content, {"\0", 1}) &&
             !Contains(ContentOf(change.before), "\r\n")) {
    absl::StrReplaceAll({{"\r\n", "\n"}}, &content);
  }
}

absl::Status TooLarge(std::string_view what) {
  return Error(absl::StatusCode::kResourceExhausted,
               "{}; remove what is no part of the work, or list it in .gitignore", what);
}

}  // namespace

absl::StatusOr<ChangeSet> ChangesOf(const State& state, const FileTree& base,
                                    const LeftOut& left_out) {
  const LayerStack stack = state.Stack();
  const TouchedPaths touched(state, base, left_out);
  Attributes attributes(base);
  ChangeSet changes;
  size_t bytes = 0;
  for (const std::string& path : touched.paths()) {
    FileChange change{.path = path};
    if (IsFile(base.Mode(path))) {
      ASSIGN_OR_RETURN(change.before, base.Read(path));
    }
    if (const std::optional<Node> node = stack.Find(path); node && !node->IsFolder()) {
      // A larger file that was only touched is no change.
      const size_t limit =
          std::max(edit::kLargestFile, change.before ? change.before->content.size() : 0);
      absl::StatusOr<File> file = stack.Read(*node, limit);
      if (absl::IsResourceExhausted(file.status())) return TooLarge(Message(file.status()));
      ASSIGN_OR_RETURN(change.after, std::move(file));
    }
    if (attributes.Of(path) != Attributes::Conversion::kNone) {
      MakeAsStored(change, attributes.Of(path), state.BaseImage());
    }
    if (change.before == change.after) continue;
    bytes += change.after ? change.after->content.size() : 0;
    if (bytes > edit::kLargestTotal || changes.size() == edit::kMostFiles) {
      return TooLarge(fmt::format("the changes are more than {} files or {} (reached at {})",
                                  edit::kMostFiles, FormatSize(edit::kLargestTotal), path));
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

std::optional<FileMode> StateTree::Mode(std::string_view path) const {
  const std::optional<Node> node = stack_.Find(path);
  if (!node) return std::nullopt;
  const bool is_submodule = node->IsFolder() && base_.Mode(path) == FileMode::kSubmodule;
  return is_submodule ? FileMode::kSubmodule : node->Mode();
}

absl::StatusOr<File> StateTree::Read(std::string_view path) const {
  const std::optional<Node> node = stack_.Find(path);
  if (!node) return NotFound("no file {}", path);
  return stack_.Read(*node, edit::kLargestTotal);
}

const std::vector<std::string>& StateTree::Paths() const {
  std::call_once(listed_, [this] {
    std::set<std::string> paths(base_.Paths().begin(), base_.Paths().end());
    const TouchedPaths touched(state_, base_, left_out_);
    for (const std::string& path : touched.paths()) {
      if (IsFile(Mode(path))) {
        paths.insert(path);
      } else {
        paths.erase(path);
      }
    }
    paths_.assign(paths.begin(), paths.end());
  });
  return paths_;
}

Edits StateTree::EditsFor(const ChangeSet& changes, std::string_view kept) const {
  Edits edits;
  std::set<std::string_view, std::greater<>> losing;  // A folder comes after those in it.
  std::set<std::string_view> gaining;
  for (const FileChange& change : changes) {
    edits[change.path] = change.after;
    for (std::string_view folder = Parent(change.path); !IsWithin(kept, folder);
         folder = Parent(folder)) {
      if (change.after) gaining.insert(folder);
      if (!change.after) losing.insert(folder);
    }
  }
  const auto goes = [&](const Node& child) {
    return edits.contains(child.path) || (child.IsFolder() && BytecodeAt(child.path) != nullptr);
  };
  for (const std::string_view path : losing) {
    const std::optional<Node> folder = stack_.Find(path);
    if (folder && !gaining.contains(path) && std::ranges::all_of(stack_.Children(*folder), goes)) {
      edits.emplace(path, std::nullopt);
    }
  }
  return edits;
}

}  // namespace patchvet::scratch
