#include "store/pending_runs.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/delimited_message_util.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"

namespace patchvet::store {
namespace {

namespace io = google::protobuf::io;
namespace util = google::protobuf::util;

// A file is a RunSummary and a Run for each run, each after its length.
constexpr std::string_view kEnding = ".runs";

}  // namespace

absl::Status PendingRuns::Add(std::span<const PackedRun> runs) const {
  std::string bytes;
  for (io::StringOutputStream stream(&bytes); const PackedRun& run : runs) {
    util::SerializeDelimitedToZeroCopyStream(run.summary, &stream);
    util::SerializeDelimitedToZeroCopyStream(run.Unpacked(), &stream);
  }
  RETURN_IF_ERROR(MakeFolders(folder_, 0700));
  // The store may lie in a checkout.
  const std::string ignore = JoinPath(folder_, ".gitignore");
  if (!Exists(ignore)) RETURN_IF_ERROR(WriteFile(ignore, "*\n", 0600));
  const std::string draft = JoinPath(folder_, RandomHex(8));
  absl::Status status = WriteFile(draft, bytes, 0600);
  if (status.ok() && std::rename(draft.c_str(), (draft + std::string(kEnding)).c_str()) != 0)
    status = ErrnoError("cannot write to {}", folder_);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

std::vector<std::string> PendingRuns::Files() const {
  std::vector<std::string> files = ListFolder(folder_);
  std::erase_if(files, [](const std::string& name) { return !name.ends_with(kEnding); });
  return files;
}

std::vector<PackedRun> PendingRuns::Read(const std::string& file) const {
  const std::string bytes = ReadFile(JoinPath(folder_, file)).value_or("");
  io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  std::vector<PackedRun> runs;
  while (stream.ByteCount() < std::ssize(bytes)) {
    v1::RunSummary summary;
    v1::Run run;
    if (!util::ParseDelimitedFromZeroCopyStream(&summary, &stream, nullptr) ||
        !util::ParseDelimitedFromZeroCopyStream(&run, &stream, nullptr)) {
      return {};
    }
    runs.push_back(PackedRun::Of(std::move(run), std::move(summary)));
  }
  return runs;
}

void PendingRuns::Remove(const std::string& file) const { unlink(JoinPath(folder_, file).c_str()); }

std::vector<PackedRun> PendingRuns::ReadAll() const {
  std::vector<PackedRun> runs;
  std::set<std::string> ids;
  for (const std::string& file : Files()) {
    for (PackedRun& run : Read(file)) {
      if (ids.insert(run.summary.id()).second) runs.push_back(std::move(run));
    }
  }
  std::ranges::sort(runs, std::greater(), [](const PackedRun& run) { return run.summary.time(); });
  return runs;
}

}  // namespace patchvet::store
