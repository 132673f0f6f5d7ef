#include "project/file_conventions.h"

namespace patchvet::rust {

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .family = "rust",
      .sources = ".rs",
      .compiled_sources = ".rs",
      .manifests = "Cargo.toml",
      .lock_files = "Cargo.lock",
      .install_settings = "rust-toolchain rust-toolchain.toml .cargo/*",
      .build_folders = "target",
      .build_markers = ".rustc_info.json",
  };
  return kFiles;
}

}  // namespace patchvet::rust
