// The files that a run will see, looked at from the host before there is a run.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "plan/plan.h"

namespace patchvet {

// In the workspace's root: where the set-up's package managers install, and keep their caches.
inline constexpr std::string_view kSetupFolder = ".patchvet/deps";
// In every layer of a set-up: the paths that were not kept, one on each line.
inline constexpr std::string_view kSetupLeftOut = ".patchvet/deps/left-out";

// What lies under a project's files. Empty parts are absent.
struct BaseImage {
  struct Image {
    std::string folder;
    std::vector<std::string> env;
    std::string key;
    std::shared_ptr<const void> hold;
  };
  // What the set-up wrote, which is untrusted.
  struct Layer {
    std::string name;
    std::string folder;
    std::set<std::string> shown;  // What the set-up saw of the host.
    // Those of its interpreters, by the name of the toolchain.
    std::map<std::string_view, std::vector<std::string>> package_folders;
    std::shared_ptr<const void> hold;
  };

  // A program of the host's or the cache's, in place of the one on the PATH.
  struct ChosenTool {
    std::string program;
    std::string path;
    std::string version;
    std::vector<std::string_view> companions;
    std::vector<std::string> shown;  // Beside what its toolchain recognises.
    std::vector<std::string_view> env;
    bool is_language = false;
    bool is_forced = false;  // It also replaces the checkout's own virtual environments.
    std::shared_ptr<const void> hold;
  };

  Image image;
  Layer layer;
  bool clean = false;  // The checkout's own dependency folders stay out, as in a fresh clone.
  Plan plan;
  std::vector<ChosenTool> tools;
};

using ChosenTool = BaseImage::ChosenTool;

bool IsSystemPath(std::string_view path);

// Up to `limit` bytes of an open file.
std::string ReadStart(int file, size_t limit);

// Paths are absolute and as a run has them. Links are followed as they would be there: one in an
// image stays in the image, and one in the layer leads only to what the set-up could see.
class SandboxFiles {
 public:
  // `tree` must outlive this object.
  SandboxFiles(std::string root, const FileTree& tree, BaseImage ground);

  const std::string& root() const { return root_; }
  const BaseImage& ground() const { return ground_; }
  bool HasImage() const { return !ground_.image.folder.empty(); }

  // The absolute path of `name` in kSetupFolder.
  std::string InSetupFolder(std::string_view name) const;

  // Whether `path` itself, and not only a folder above it, was made by the set-up.
  bool InLayer(const std::string& path) const;

  // With every link resolved, and where the host keeps that. Empty if there is nothing.
  std::string Real(const std::string& path) const { return Resolve(path).path; }
  std::string OnHost(const std::string& path) const { return Resolve(path).on_host; }

  bool Exists(const std::string& path) const { return !OnHost(path).empty(); }
  bool IsFolder(const std::string& path) const;
  bool IsExecutable(const std::string& path) const;
  std::vector<std::string> List(const std::string& path) const;
  // Up to `limit` bytes of a regular file. Empty for anything else.
  std::string Start(const std::string& path, size_t limit) const;

  // The image's, or else the host's.
  std::string Variable(const std::string& name) const;

 private:
  struct Place {
    std::string path;
    std::string on_host;
    bool in_layer = false;
  };

  Place Resolve(const std::string& path) const;
  Place Child(const Place& folder, std::string_view name) const;
  bool SetupCouldSee(const Place& place) const;

  std::string root_;
  const FileTree* tree_;
  BaseImage ground_;
};

}  // namespace patchvet
