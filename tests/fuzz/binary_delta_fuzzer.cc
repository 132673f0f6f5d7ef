// Mutation alone would never get a delta past zlib's checksum, so the input is deflated here.

#include "edit/git/binary_patch.h"
#include "invariants.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const patchvet::fuzz::Input input(data, size);
  const patchvet::MemoryTree base = input.Tree();
  std::string delta = patchvet::edit::BinaryLiteral(input.edit).value();
  delta.replace(0, delta.find(' '), "delta");
  const std::string diff = "diff --git a/f b/f\nGIT binary patch\n" + delta;
  patchvet::fuzz::CheckInvariants(base, patchvet::ReadEditText(diff, {base}));
  return 0;
}
