#pragma once

#include <map>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"
#include "patchvet/v1/eval.pb.h"

namespace patchvet::eval {

// The grades of a folder's evaluations, appended as they come, so that a kill loses none of them.
// One evaluation at a time may hold it.
class Journal {
 public:
  // With no `folder`, it keeps nothing. `fresh` empties it.
  static absl::StatusOr<Journal> Open(const std::string& folder, bool fresh);

  // Takes over the grades in another folder's journal. A missing one has none.
  absl::Status Merge(const std::string& folder);

  // The same for each evaluation that goes on from another.
  const std::string& id() const { return id_; }

  // Of those that were there when it was opened. Null if there is none.
  const v1::EvalResult* Find(const std::string& key) const;

  // Add keeps it in memory, until Flush.
  absl::Status Add(const std::string& key, const v1::EvalResult& result);
  absl::Status Flush();

 private:
  UniqueFd file_;
  std::string id_;
  std::map<std::string, v1::EvalResult> earlier_;
  std::string pending_;
};

}  // namespace patchvet::eval
