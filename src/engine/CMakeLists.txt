patchvet_layer(engine USES patchvet_edit patchvet_feedback patchvet_gates patchvet_judge patchvet_solve
  patchvet_scratch)
set_source_files_properties(engine.cc PROPERTIES
  COMPILE_DEFINITIONS PATCHVET_VERSION="${PROJECT_VERSION}")
add_library(patchvet::patchvet ALIAS patchvet_engine)
