#include "sandbox/ecosystem_needs.h"

#include "base/document.h"
#include "base/embedded_files.h"
#include "base/path.h"

namespace patchvet {

const EcosystemNeeds& AllEcosystemNeeds() {
  static const auto* const kNeeds = [] {
    auto* needs = new EcosystemNeeds;
    const auto files = EmbeddedFolder("ecosystems");
    for (const auto& [path, text] : files) {
      if (BaseName(path) != "sandbox.toml") continue;
      const Document lists = ParseToml(text).value();
      for (const auto& [key, list] : {std::pair{"etc_folders", &needs->etc_folders},
                                      {"etc_files", &needs->etc_files},
                                      {"joined_variables", &needs->joined_variables},
                                      {"process_level_env", &needs->process_level_env},
                                      {"files_with_paths", &needs->files_with_paths},
                                      {"cache_entries", &needs->cache_entries},
                                      {"package_groups", &needs->package_groups}}) {
        for (const Document& item : lists[key].items) list->push_back(item.text);
      }
      for (const Document& item : lists["library_files"].items) {
        needs->library_files.emplace(BaseName(item.text),
                                     files.at(JoinPath(Parent(path), item.text)));
      }
    }
    return needs;
  }();
  return *kNeeds;
}

}  // namespace patchvet
