patchvet_layer(gates
  SUBFOLDERS lexical dependencies linters syntax rules cheating analysis references
  USES
    patchvet_base
    patchvet_edit
    patchvet_project
    patchvet_syntax
    nlohmann_json::nlohmann_json
    PkgConfig::re2
    PkgConfig::yaml)
