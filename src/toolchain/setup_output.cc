#include "toolchain/setup_output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <vector>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "toolchain/sandbox_files.h"

namespace patchvet {
namespace {

constexpr int kDeepest = 200;
constexpr std::string_view kScripts = ".py .js .mjs .cjs .ts .rb .php .sh .java";

// A file whose name has such an end is made from the source with the same stem.
struct Translation {
  std::string_view ends;
  std::string_view sources;
};
constexpr Translation kTranslations[] = {
    {".js .mjs .cjs .d.ts", ".ts .tsx .jsx .mts .cts .coffee"},
    {".class", ".java .kt .scala"},
    {"_pb2.py _pb2_grpc.py .pb.go .pb.cc .pb.h _pb.js", ".proto"},
};

class Sorter {
 public:
  Sorter(int written, const FileTree& tree, const SetupInputs& inputs)
      : written_(written), tree_(tree) {
    for (const std::string& path : tree.Paths()) {
      if (inputs.RoleOf(path) != SetupInputs::Role::kNone) continue;
      const std::string_view name = BaseName(path);
      sources_.emplace(name.substr(0, name.size() - Extension(name).size()), path);
      compiles_ |= IsCompiledSource(path);
    }
  }

  SetupOutput Sort() && {
    output_.dropped = {".git", std::string(kSetupLeftOut)};
    SortFolder("", 0);
    for (const std::string& path : tree_.Paths()) {
      if (BaseName(path) == "package.json") LinkLocalPackages(path);
      if (BaseName(path) == "pom.xml") DropInstalledArtifact(path);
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

  std::vector<std::string> List(const std::string& folder) const {
    const auto opened = OpenBeneath(written_, JoinPath(folder, "."), O_RDONLY | O_DIRECTORY);
    return opened.ok() ? ListFolder(".", opened->get()) : std::vector<std::string>();
  }

  // 0 if there is nothing, or it is behind a link.
  mode_t TypeOf(const std::string& path) const {
    const auto folder = OpenBeneath(written_, JoinPath(Parent(path), "."), O_PATH | O_DIRECTORY);
    struct stat info{};
    const std::string name(BaseName(path));
    const bool found =
        folder.ok() && fstatat(folder->get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0;
    return found ? info.st_mode & S_IFMT : 0;
  }

  bool IsDependencyFolder(const std::string& path) const {
    return IsAmong(BaseName(path), ".patchvet node_modules vendor .yarn .bundle .tox") ||
           std::ranges::any_of(List(path), [](const std::string& name) {
             return name == "pyvenv.cfg" || name == "conda-meta" || name.ends_with(".dist-info");
           });
  }

  bool IsMachineCode(const std::string& path) const {
    std::array<char, 4> start{};
    const auto file = OpenBeneath(written_, path, O_RDONLY | O_NONBLOCK);
    if (!file.ok() || read(file->get(), start.data(), start.size()) < 0) return false;
    const std::string_view magic(start.data(), start.size());
    return magic == "\177ELF" || magic == "!<ar";
  }

  bool IsTranslated(std::string_view name) const {
    for (const Translation& translation : kTranslations) {
      for (const std::string_view end : Split(translation.ends, ' ')) {
        if (!name.ends_with(end)) continue;
        const auto [first, last] = sources_.equal_range(name.substr(0, name.size() - end.size()));
        const auto is_its_source = [&](const auto& source) {
          const std::string_view extension = Extension(source.second);
          // Babel and bundlers keep the extension.
          return (IsAmong(extension, translation.sources) && !source.second.ends_with(".d.ts")) ||
                 (IsAmong(extension, translation.ends) && HasComponent(source.second, "src"));
        };
        if (std::any_of(first, last, is_its_source)) return true;
      }
    }
    return false;
  }

  // The tracked code of which `path` is a copy under the same name. Empty if there is none.
  std::string_view OriginalOf(const std::string& path) const {
    const std::string_view name = BaseName(path);
    if (!IsAmong(Extension(name), kScripts) && !IsCompiledSource(name)) return "";
    const auto [first, last] =
        sources_.equal_range(name.substr(0, name.size() - Extension(name).size()));
    for (auto source = first; source != last; ++source) {
      if (BaseName(source->second) != name) continue;
      const std::string original = tree_.Read(source->second).value_or(File{}).content;
      const auto file = OpenBeneath(written_, path, O_RDONLY | O_NONBLOCK);
      if (!original.empty() && file.ok() &&
          ReadAll(file->get(), original.size()).value_or("") == original) {
        return source->second;
      }
    }
    return "";
  }

  void Link(const std::string& path, std::string_view source) {
    output_.dropped.insert(path);
    output_.links[path] = RelativePath(source, Parent(path));
  }

  void DropProduct(const std::string& path) {
    std::erase_if(output_.links, [&](const auto& link) { return IsWithin(link.first, path); });
    output_.dropped.insert(path);
    output_.products.insert(path);
  }

  // Returns whether it is built from the source.
  bool SortFile(const std::string& path, Tally& tally) {
    if (const std::string_view original = OriginalOf(path); !original.empty()) {
      Link(path, original);
      return false;
    }
    const bool machine_code = IsMachineCode(path);
    const bool built = machine_code ? compiles_ : IsTranslated(BaseName(path));
    tally.code += built || machine_code || IsAmong(Extension(path), kScripts) ||
                          IsAmong(Extension(path), ".class .jar .whl")
                      ? 1
                      : 0;
    tally.built += built ? 1 : 0;
    return built;
  }

  void Survey(const std::string& folder, int depth, Tally& tally) {
    for (const std::string& name : depth < kDeepest ? List(folder) : std::vector<std::string>()) {
      const std::string path = JoinPath(folder, name);
      const mode_t type = TypeOf(path);
      if (type == S_IFREG) SortFile(path, tally);
      if (type != S_IFDIR) continue;
      if (name == "__pycache__") {
        output_.dropped.insert(path);
      } else if (IsDependencyFolder(path)) {
        tally.holds_dependencies = true;
      } else {
        Survey(path, depth + 1, tally);
      }
    }
  }

  // A folder of build products goes whole, or its tool would take what is left for up to date.
  void SortNewFolder(const std::string& folder, int depth) {
    const auto is_beside = [&](const char* name) {
      return tree_.Mode(JoinPath(Parent(folder), name)).has_value();
    };
    // Not worth a mention: Maven and Cargo make it again.
    if (BaseName(folder) == "target" && (is_beside("pom.xml") || is_beside("Cargo.toml"))) {
      output_.dropped.insert(folder);
      return;
    }
    const bool holds_dependencies = IsDependencyFolder(folder);
    Tally tally;
    // Go also vendors the project's other modules.
    if (!holds_dependencies || BaseName(folder) == "vendor") Survey(folder, depth, tally);
    if (holds_dependencies) return;
    const auto has = [&](const char* name) { return TypeOf(JoinPath(folder, name)) != 0; };
    if (has("CMakeCache.txt") || has(".rustc_info.json") || has("maven-status"))
      return DropProduct(folder);
    if (tally.holds_dependencies) {
      SortFolder(folder, depth);
    } else if (tally.code > 0 && (tally.built * 2 >= tally.code ||
                                  IsAmong(BaseName(folder), "build dist out target"))) {
      DropProduct(folder);
    }
  }

  // Returns whether anything in it is kept.
  bool SortFolder(const std::string& folder, int depth) {
    bool keeps = false;
    for (const std::string& name : depth < kDeepest ? List(folder) : std::vector<std::string>()) {
      const std::string path = JoinPath(folder, name);
      if (path == ".git") continue;
      const mode_t type = TypeOf(path);
      const std::optional<FileMode> tracked = tree_.Mode(path);
      const bool is_tracked_folder =
          tracked == FileMode::kFolder || tracked == FileMode::kSubmodule;
      Tally ignored;
      if (is_tracked_folder && type == S_IFDIR) {
        if (!IsAmong(name, ".patchvet node_modules") && !SortFolder(path, depth + 1))
          output_.dropped.insert(path);
      } else if (tracked || type == S_IFCHR || type == S_IFIFO || name == "__pycache__" ||
                 name.ends_with(".pyc")) {
        output_.dropped.insert(path);
      } else if (type == S_IFDIR) {
        SortNewFolder(path, depth + 1);
      } else if (type == S_IFREG && SortFile(path, ignored)) {
        DropProduct(path);
      }
      keeps |= !output_.dropped.contains(path);
    }
    return keeps;
  }

  // npm links a "file:" dependency, but Yarn and `--install-links` copy it.
  void LinkLocalPackages(const std::string& manifest) {
    const Document json =
        ParseJson(tree_.Read(manifest).value_or(File{}).content).value_or(Document{});
    for (const char* list : {"dependencies", "devDependencies"}) {
      for (const Document& entry : json[list].items) {
        constexpr std::string_view kLocal = "file:";
        if (!entry.text.starts_with(kLocal) || HasComponent(entry.key, "..")) continue;
        const std::string source =
            NormalPath(JoinPath(Parent(manifest), entry.text.substr(kLocal.size())));
        const std::string copy =
            JoinPath(Parent(manifest), NormalPath("node_modules/" + entry.key));
        if (!IsWithin(source, "..") && tree_.Mode(source) == FileMode::kFolder &&
            TypeOf(copy) == S_IFDIR) {
          Link(copy, source);
        }
      }
    }
  }

  // As `mvn install` leaves it.
  void DropInstalledArtifact(const std::string& pom) {
    const std::string text = tree_.Read(pom).value_or(File{}).content;
    pugi::xml_document document;
    document.load_buffer(text.data(), text.size());
    const pugi::xml_node project = document.child("project");
    std::string group(Trim(
        (project.child("groupId") ? project : project.child("parent")).child_value("groupId")));
    std::ranges::replace(group, '.', '/');
    const std::string artifact = fmt::format("{}/maven/repository/{}/{}", kSetupFolder, group,
                                             Trim(project.child_value("artifactId")));
    if (TypeOf(artifact + "/maven-metadata-local.xml") == 0) return;
    for (const std::string& version : List(artifact)) {
      // A release that was downloaded, perhaps to compare with, has its checksums.
      const std::string path = JoinPath(artifact, version);
      if (std::ranges::none_of(List(path),
                               [](const std::string& name) { return name.ends_with(".sha1"); })) {
        DropProduct(path);
      }
    }
  }

  int written_;
  const FileTree& tree_;
  std::multimap<std::string_view, std::string_view> sources_;  // By stem. Inputs are left out.
  bool compiles_ = false;
  SetupOutput output_;
};

}  // namespace

SetupOutput SortSetupOutput(int written, const FileTree& tree, const SetupInputs& inputs) {
  return Sorter(written, tree, inputs).Sort();
}

}  // namespace patchvet
