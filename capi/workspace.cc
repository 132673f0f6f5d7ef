// The patchvet_workspace functions.
#include <functional>

#include "shim.h"

using patchvet::InvalidArgument;
using patchvet::Workspace;
using patchvet::capi::Boundary;
using patchvet::capi::CallOf;
using patchvet::capi::CheckHandle;
using patchvet::capi::CheckPointers;
using patchvet::capi::Missing;
using patchvet::capi::OnPatch;
using patchvet::capi::Perform;

namespace {

// `work` takes nothing, and may use both pointers.
patchvet_error* OnPath(const patchvet_workspace* workspace, const char* path, const auto& work) {
  return Boundary(
      [&]() -> absl::Status {
        RETURN_IF_ERROR(CheckHandle(workspace));
        return path == nullptr ? InvalidArgument("the path is NULL") : work();
      },
      Missing::kIsNotFound);
}

// The same, where `work` returns the bytes for `out`.
patchvet_error* Fetch(const patchvet_workspace* workspace, const char* path, patchvet_buffer** out,
                      const auto& work) {
  if (out != nullptr) *out = nullptr;
  return OnPath(workspace, path, [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckPointers(workspace, out));
    ASSIGN_OR_RETURN(std::string bytes, work());
    *out = new patchvet_buffer{std::move(bytes)};
    return absl::OkStatus();
  });
}

}  // namespace

patchvet_error* patchvet_workspace_new(patchvet_engine* engine, const char* request_json,
                                       patchvet_call* call, patchvet_workspace** out) {
  return Boundary([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckPointers(engine, out));
    ASSIGN_OR_RETURN(const auto request, patchvet::capi::RequestOf(request_json));
    ASSIGN_OR_RETURN(auto workspace, engine->inner->OpenWorkspace(request, CallOf(call)));
    *out = new patchvet_workspace{std::move(workspace)};
    return absl::OkStatus();
  });
}

void patchvet_workspace_free(patchvet_workspace* workspace) { delete workspace; }

patchvet_error* patchvet_workspace_run(patchvet_workspace* workspace, const char* request_json,
                                       patchvet_call* call, patchvet_buffer** out_result_json) {
  return Perform(workspace, request_json, call, out_result_json, std::mem_fn(&Workspace::Run));
}

patchvet_error* patchvet_workspace_apply(patchvet_workspace* workspace, const char* request_json,
                                         const void* patch, size_t patch_size, patchvet_call* call,
                                         patchvet_buffer** out_verdict_json) {
  return Perform(workspace, request_json, call, out_verdict_json,
                 OnPatch(&Workspace::Apply, patch, patch_size));
}

patchvet_error* patchvet_workspace_read(patchvet_workspace* workspace, const char* path,
                                        patchvet_buffer** out_content) {
  return Fetch(workspace, path, out_content, [&] { return workspace->inner->Read(path); });
}

patchvet_error* patchvet_workspace_list(patchvet_workspace* workspace, const char* path,
                                        int recursive, patchvet_buffer** out_listing_json) {
  return Fetch(workspace, path, out_listing_json, [&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const auto listing, workspace->inner->List(path, recursive != 0));
    return patchvet::ToJson(listing);
  });
}

patchvet_error* patchvet_workspace_write(patchvet_workspace* workspace, const char* path,
                                         const void* content, size_t content_size, int executable,
                                         patchvet_call* call) {
  return OnPath(workspace, path, [&] {
    if (content == nullptr && content_size != 0) {
      return InvalidArgument("the content is NULL, but its size is {}", content_size);
    }
    return workspace->inner->Write(path, {static_cast<const char*>(content), content_size},
                                   executable < 0 ? std::nullopt : std::optional(executable != 0),
                                   CallOf(call));
  });
}

patchvet_error* patchvet_workspace_remove(patchvet_workspace* workspace, const char* path,
                                          patchvet_call* call) {
  return OnPath(workspace, path, [&] { return workspace->inner->Remove(path, CallOf(call)); });
}

patchvet_error* patchvet_workspace_diff(patchvet_workspace* workspace, patchvet_buffer** out_diff) {
  return Fetch(workspace, ".", out_diff, [&] { return workspace->inner->Diff(); });
}

patchvet_error* patchvet_workspace_verify(patchvet_workspace* workspace, const char* request_json,
                                          patchvet_call* call, patchvet_buffer** out_verdict_json) {
  return Perform(workspace, request_json, call, out_verdict_json, std::mem_fn(&Workspace::Verify));
}

patchvet_error* patchvet_workspace_check(patchvet_workspace* workspace, const char* request_json,
                                         patchvet_call* call, patchvet_buffer** out_verdict_json) {
  return Perform(workspace, request_json, call, out_verdict_json, std::mem_fn(&Workspace::Check));
}

patchvet_error* patchvet_workspace_branch(patchvet_workspace* workspace, patchvet_workspace** out) {
  return Boundary([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckPointers(workspace, out));
    *out = new patchvet_workspace{workspace->inner->Branch()};
    return absl::OkStatus();
  });
}

patchvet_error* patchvet_workspace_restore(patchvet_workspace* workspace,
                                           patchvet_workspace* snapshot, patchvet_call* call) {
  return Boundary([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckHandle(workspace));
    if (snapshot == nullptr) return InvalidArgument("the snapshot is NULL");
    return workspace->inner->Restore(*snapshot->inner, CallOf(call));
  });
}
