#include <fuzzer/FuzzedDataProvider.h>

#include "invariants.h"

namespace {

using patchvet::v1::FileEdit;

FileEdit NextEdit(FuzzedDataProvider& data) {
  const auto text = [&] { return data.ConsumeRandomLengthString(); };
  const auto path = [&] {
    return data.ConsumeBool() ? text() : data.PickValueInArray({"f", "d", "d/g.md", "l", "f/n"});
  };
  FileEdit edit;
  edit.set_path(path());
  if (data.ConsumeBool()) edit.set_rename_from(path());
  if (data.ConsumeBool()) edit.set_permission(patchvet::v1::Permission::EXECUTABLE);
  if (data.ConsumeBool()) edit.set_text(text());
  if (data.ConsumeBool()) edit.set_data(text());
  edit.set_remove(data.ConsumeBool());
  while (data.ConsumeBool()) {
    patchvet::v1::Replacement& replacement = *edit.add_replacements();
    replacement.set_search(text());
    replacement.set_replace(text());
  }
  return edit;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const patchvet::fuzz::Input input(data, size);
  const patchvet::MemoryTree base = input.Tree();
  FuzzedDataProvider provider(data + size - input.edit.size(), input.edit.size());
  std::vector<FileEdit> edits;
  while (provider.remaining_bytes() > 0) edits.push_back(NextEdit(provider));
  patchvet::fuzz::CheckInvariants(base, patchvet::ReadEditList(edits, {base}));
  return 0;
}
