// From working files to the blobs that `git add` would make of them, but with no filter run.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "snapshot/git_view.h"
#include "snapshot/object_store.h"

namespace patchvet {

struct WorkingFile {
  enum class Form {
    kAsItIs,
    kConverted,  // Git may convert its line ends.
    kRewritten,  // Git converts it, whatever it holds.
    kLfs,
    kFiltered,  // Only the filter's program knows what git would store. It is never read.
  };

  std::string path;
  struct stat info{};
  FileMode mode = FileMode::kRegular;
  std::optional<git_oid> staged;  // Its blob in the index.
  Form form = Form::kAsItIs;
  std::string filter;
  bool is_surely_text = false;  // By its attributes.
  // The result. It stays empty for a changed file behind a filter.
  std::optional<git_oid> blob;
};

class WorkingFileReader {
 public:
  WorkingFileReader(const GitView::Checkout& checkout, const GitView& git, const Cache& cache,
                    ObjectStore& store, std::stop_token stop)
      : checkout_(checkout), git_(git), cache_(cache), store_(store), stop_(std::move(stop)) {}

  // Sets each file's form, and the blob of one behind a filter that is as it was staged. It reads
  // no working file.
  absl::Status Classify(std::vector<WorkingFile>& files) const;

  // Sets the blobs of the rest.
  absl::Status Read(std::vector<WorkingFile>& files) const;

 private:
  absl::Status ReadAttributes(std::vector<WorkingFile>& files) const;
  absl::Status FindUnchanged(const std::vector<WorkingFile*>& filtered) const;
  absl::StatusOr<std::string> Content(int root, const WorkingFile& file) const;
  absl::StatusOr<std::string> LfsPointer(int root, const WorkingFile& file) const;
  bool NeedsConversion(const WorkingFile& file, std::string_view content) const;
  absl::Status Convert(const std::vector<WorkingFile*>& files) const;

  const GitView::Checkout& checkout_;
  const GitView& git_;
  const Cache& cache_;
  ObjectStore& store_;
  std::stop_token stop_;
};

}  // namespace patchvet
