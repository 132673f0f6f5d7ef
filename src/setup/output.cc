#include "setup/output.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "project/file_conventions.h"

namespace patchvet {
namespace {

constexpr int kDeepest = 200;
constexpr std::string_view kOwnFolder = ".patchvet";

std::string_view StemOf(std::string_view path) {
  const std::string_view name = BaseName(path);
  return name.substr(0, name.size() - Extension(name).size());
}

// Code that is not turned into machine code.
bool IsScript(std::string_view path) {
  const bool is_source = ConventionsListing(&FileConventions::sources, Extension(path)) != nullptr;
  return path.ends_with(".sh") || (is_source && !IsCompiledSource(path));
}

bool EndsWithAny(std::string_view name, const NameList& endings) {
  return std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

class Sorter {
 public:
  Sorter(WrittenFiles written, const FileTree& tree, const SetupInputs& inputs)
      : written_(written), tree_(tree) {
    for (const std::string& path : tree.Paths()) {
      if (inputs.RoleOf(path) != SetupInputs::Role::kNone) continue;
      sources_.emplace(StemOf(path), path);
      compiles_ |= IsCompiledSource(path);
    }
  }

  SetupOutput Sort() && {
    output_.dropped = {".git", std::string(kSetupLeftOut)};
    SortFolder("", 0);
    for (const std::string& path : tree_.Paths()) {
      for (const PackageManager* manager : PackageManagers()) {
        if (manager->sort_output == nullptr || BaseName(path) != manager->manifest) continue;
        manager->sort_output({tree_, std::string(Parent(path))}, written_, output_);
      }
    }
    return std::move(output_);
  }

 private:
  // Of the code in a folder that the tree lacks.
  struct Tally {
    size_t code = 0;
    size_t built = 0;
    bool holds_dependencies = false;
  };

  std::vector<std::string> List(const std::string& folder, int depth) const {
    return depth < kDeepest ? written_.List(folder) : std::vector<std::string>();
  }

  bool HoldsDependencies(const std::string& folder) const {
    const std::vector<std::string> names = written_.List(folder);
    const auto is_its = [&](const PackageManager* manager) {
      return IsListed(folder, manager->download_folders) ||
             std::ranges::any_of(names, [&](const std::string& name) {
               return IsListed(name, manager->download_markers);
             });
    };
    return BaseName(folder) == kOwnFolder || BaseName(folder) == "vendor" ||
           IsDependencyFolder(folder) || HasMarker(folder, &FileConventions::dependency_markers) ||
           std::ranges::any_of(PackageManagers(), is_its);
  }

  bool HasMarker(const std::string& folder, FileList markers) const {
    return std::ranges::any_of(AllListed(markers), [&](std::string_view name) {
      return written_.TypeOf(JoinPath(folder, name)) != 0;
    });
  }

  bool IsTranslated(std::string_view name, const ToolchainKind::Translation& way) const {
    const auto is_its_source = [&](const auto& source) {
      // Babel and bundlers keep the extension.
      return EndsWithAny(source.second, way.endings)
                 ? std::ranges::count(way.endings, Extension(source.second)) > 0 &&
                       HasComponent(source.second, "src")
                 : EndsWithAny(source.second, way.sources);
    };
    return std::ranges::any_of(way.endings, [&](std::string_view end) {
      if (!name.ends_with(end)) return false;
      const auto [first, last] = sources_.equal_range(name.substr(0, name.size() - end.size()));
      return std::any_of(first, last, is_its_source);
    });
  }

  // The tracked code of which `path` is a copy under the same name. Empty if there is none.
  std::string_view OriginalOf(const std::string& path) const {
    if (!IsScript(path) && !IsCompiledSource(path)) return "";
    const auto [first, last] = sources_.equal_range(StemOf(path));
    for (auto source = first; source != last; ++source) {
      if (BaseName(source->second) != BaseName(path)) continue;
      const std::string original = ContentOf(tree_, source->second);
      if (!original.empty() && written_.Start(path, original.size() + 1) == original)
        return source->second;
    }
    return "";
  }

  // Returns whether it is built from the source.
  bool SortFile(const std::string& path, Tally& tally) {
    if (const std::string_view original = OriginalOf(path); !original.empty()) {
      output_.Link(path, original);
      return false;
    }
    const std::string magic = written_.Start(path, 4);
    const bool machine_code = magic == "\177ELF" || magic == "!<ar";
    bool built = machine_code && compiles_;
    bool is_code = machine_code || IsScript(path);
    for (const ToolchainKind* kind : ToolchainKinds()) {
      is_code |= EndsWithAny(path, kind->archives);
      for (const auto& way : kind->translations) built |= IsTranslated(BaseName(path), way);
    }
    tally.code += built || is_code ? 1 : 0;
    tally.built += built ? 1 : 0;
    return built;
  }

  void Survey(const std::string& folder, int depth, Tally& tally) {
    for (const std::string& name : List(folder, depth)) {
      const std::string path = JoinPath(folder, name);
      const mode_t type = written_.TypeOf(path);
      if (type == S_IFREG) SortFile(path, tally);
      if (type != S_IFDIR) continue;
      if (BytecodeAt(name) != nullptr) {
        output_.dropped.insert(path);
      } else if (HoldsDependencies(path)) {
        tally.holds_dependencies = true;
      } else {
        Survey(path, depth + 1, tally);
      }
    }
  }

  // A folder of build output goes whole, or its tool would take what is left for up to date.
  void SortNewFolder(const std::string& folder, int depth) {
    const auto is_its_output = [&](const FileConventions* files) {
      return IsListed(folder, files->build_folders) &&
             HasAnyOf(tree_, Parent(folder), files->manifests);
    };
    // Not worth a mention: its tool makes it again.
    if (std::ranges::any_of(AllFileConventions(), is_its_output)) {
      output_.dropped.insert(folder);
      return;
    }
    const bool holds_dependencies = HoldsDependencies(folder);
    Tally tally;
    // The project's other modules may be vendored too.
    if (!holds_dependencies || BaseName(folder) == "vendor") Survey(folder, depth, tally);
    if (holds_dependencies) return;
    const bool named_as_output =
        IsListed(folder, "build dist out") ||
        ConventionsListing(&FileConventions::build_folders, folder) != nullptr;
    if (HasMarker(folder, &FileConventions::build_markers)) return output_.DropProduct(folder);
    if (tally.holds_dependencies) {
      SortFolder(folder, depth);
    } else if (tally.code > 0 && (tally.built * 2 >= tally.code || named_as_output)) {
      output_.DropProduct(folder);
    }
  }

  // Returns whether anything in it is kept.
  bool SortFolder(const std::string& folder, int depth) {
    bool keeps = false;
    for (const std::string& name : List(folder, depth)) {
      const std::string path = JoinPath(folder, name);
      if (path == ".git") continue;
      const mode_t type = written_.TypeOf(path);
      const std::optional<FileMode> tracked = tree_.Mode(path);
      const bool is_tracked_folder =
          tracked == FileMode::kFolder || tracked == FileMode::kSubmodule;
      Tally ignored;
      if (tracked == FileMode::kSubmodule && written_.TypeOf(path + "/.git") == S_IFDIR) {
        output_.dropped.insert(path + "/.git");  // The set-up fetched it, and no patch changes it.
      } else if (is_tracked_folder && type == S_IFDIR) {
        if (name != kOwnFolder && !IsDependencyFolder(name) && !SortFolder(path, depth + 1))
          output_.dropped.insert(path);
      } else if (tracked || type == S_IFCHR || type == S_IFIFO || BytecodeAt(name) != nullptr) {
        output_.dropped.insert(path);
      } else if (type == S_IFDIR) {
        SortNewFolder(path, depth + 1);
      } else if (type == S_IFREG && SortFile(path, ignored)) {
        output_.DropProduct(path);
      }
      keeps |= !output_.dropped.contains(path);
    }
    return keeps;
  }

  WrittenFiles written_;
  const FileTree& tree_;
  std::multimap<std::string_view, std::string_view> sources_;  // By stem. Inputs are left out.
  bool compiles_ = false;
  SetupOutput output_;
};

}  // namespace

void SetupOutput::Link(const std::string& copy, std::string_view source) {
  dropped.insert(copy);
  links[copy] = RelativePath(source, Parent(copy));
}

void SetupOutput::DropProduct(const std::string& path) {
  std::erase_if(links, [&](const auto& link) { return IsWithin(link.first, path); });
  dropped.insert(path);
  build_output.insert(path);
}

std::vector<std::string> WrittenFiles::List(const std::string& folder) const {
  const auto opened = OpenBeneath(folder_, JoinPath(folder, "."), O_RDONLY | O_DIRECTORY);
  return opened.ok() ? ListFolder(".", opened->get()) : std::vector<std::string>();
}

mode_t WrittenFiles::TypeOf(const std::string& path) const {
  const auto folder = OpenBeneath(folder_, JoinPath(Parent(path), "."), O_PATH | O_DIRECTORY);
  struct stat info{};
  const std::string name(BaseName(path));
  const bool found =
      folder.ok() && fstatat(folder->get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0;
  return found ? info.st_mode & S_IFMT : 0;
}

std::string WrittenFiles::Start(const std::string& path, size_t limit) const {
  const auto file = OpenBeneath(folder_, path, O_RDONLY | O_NONBLOCK);
  return file.ok() ? ReadStart(file->get(), limit) : "";
}

SetupOutput SortSetupOutput(WrittenFiles written, const FileTree& tree, const SetupInputs& inputs) {
  return Sorter(written, tree, inputs).Sort();
}

}  // namespace patchvet
