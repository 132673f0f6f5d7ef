#include "project/file_conventions.h"

namespace patchvet::node {

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .family = "javascript",
      .sources = ".js .mjs .cjs .jsx .ts .mts .cts .tsx",
      .manifests = "package.json",
      .lock_files = "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock",
      .install_settings = "pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml *.tgz patches/*.patch",
      .build_settings = "tsconfig*",
      .dependency_folders = "node_modules",
      .local_programs = "node_modules/.bin",
  };
  return kFiles;
}

}  // namespace patchvet::node
