#include "project/file_conventions.h"

namespace patchvet::jvm {

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .family = "java",
      .sources = ".java .kt .scala .groovy",
      .manifests = "pom.xml build.gradle build.gradle.kts",
      .install_settings = ".mvn/*",
      .build_folders = "target",
      .build_markers = "maven-status",
  };
  return kFiles;
}

}  // namespace patchvet::jvm
