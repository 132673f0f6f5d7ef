#include "invariants.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const patchvet::fuzz::Input input(data, size);
  const patchvet::MemoryTree base = input.Tree();
  const std::string_view project = size % 8 == 0 ? "d" : "";
  patchvet::fuzz::CheckInvariants(base, patchvet::ReadEditText(input.edit, {base, project}));
  return 0;
}
