// The broker's part for files: it gives a run its FileView, and makes the calls that Landlock
// cannot confine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "sandbox/launcher/call.h"
#include "sandbox/launcher/file_view.h"
#include "sandbox/launcher/tracer.h"
#include "sandbox/path_calls.h"

namespace patchvet::launcher {

// Under root, a run may keep a capability to pass through the host's closed folders. That would
// also open the files that it has closed itself, so init checks their modes. This is not what
// confines it: tests expect the error.
class FileModes {
 public:
  explicit FileModes(const std::string& run_folder);

  // Whether only the capability would let the run reach `real`, or use it as `access` says, which
  // is made of R_OK, W_OK and X_OK.
  bool Forbid(const std::string& real, int access) const;

 private:
  std::string prefix_;
  UniqueFd run_folder_;
  uint32_t capabilities_ = 0;
};

class FileBroker {
 public:
  FileBroker(std::string run_folder, FileView view)
      : run_folder_(std::move(run_folder)), view_(std::move(view)), modes_(run_folder_) {}

  // Answers a call that only takes or gives a path. False if it is none of those.
  bool Serve(const HeldCall& call, Tracer& tracer);
  // For such a call that Serve has had retried.
  void Redirect(TracedCall& call);

  // Makes a call that changes a mode, an owner, times or attributes. Empty if it is none of those,
  // and false if it was denied.
  std::optional<bool> ChangeFile(const HeldCall& call) const;

  // Whether the call is one of all these, and cannot wait for anything but init.
  bool IsQuick(const Call& call) const;

  struct Path {
    std::string normal;  // Absolute. Empty if the call names none.
    std::optional<std::string> moved;
  };
  // `text` as the caller means it, from its descriptor `folder`.
  Path Locate(const Call& call, int folder, const std::string& text) const;
  // What `text` leads to for the caller, opened with O_PATH.
  UniqueFd Resolve(const Call& call, int folder, const std::string& text, bool follow) const;
  bool IsOwnFile(int fd) const;

  const std::string& run_folder() const { return run_folder_; }

 private:
  Path LocateAbsolute(const std::string& whole) const;
  Path LocateFrom(const std::string& start, const std::string& text) const;
  Path Locate(const Call& call, protocol::PathArgument argument) const;
  bool IsHidden(const Call& call, protocol::PathArgument argument, const Path& path) const;
  std::optional<std::string> NewLinkTarget(const Call& call) const;
  std::vector<std::string> Interpreter(const Call& call) const;
  bool AnswerOpen(const HeldCall& call, protocol::PathArgument argument, const Path& path) const;
  bool AnswerReadLink(const HeldCall& call, int buffer, const Path& path) const;
  void AnswerWorkingFolder(const HeldCall& call) const;

  std::string run_folder_;
  FileView view_;
  FileModes modes_;
};

}  // namespace patchvet::launcher
