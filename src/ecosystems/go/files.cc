#include "project/file_conventions.h"

namespace patchvet::go {

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .family = "go",
      .sources = ".go",
      .compiled_sources = ".go",
      .manifests = "go.mod go.work",
      .lock_files = "go.sum go.work.sum",
  };
  return kFiles;
}

}  // namespace patchvet::go
