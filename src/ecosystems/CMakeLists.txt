patchvet_layer(ecosystems SUBFOLDERS * */*
  USES patchvet_evidence patchvet_gates patchvet_runners patchvet_setup)
# The generic layers call Ecosystems(), so the linker must go through all of them several times.
set_target_properties(patchvet_ecosystems PROPERTIES LINK_INTERFACE_MULTIPLICITY 4)
