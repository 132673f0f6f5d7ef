patchvet_layer(gates
  SUBFOLDERS lexical dependencies linters syntax rules
  USES
    patchvet_base
    nlohmann_json::nlohmann_json
    PkgConfig::re2)
