// The events of `go test -json`, as go.sh passes them on.
#pragma once

#include <list>
#include <map>
#include <string>
#include <string_view>

#include "ecosystems/go/go_package.h"
#include "runners/test_runner.h"

namespace patchvet::go {

class Report {
 public:
  // `tree` is the patched one. All three must outlive this object.
  Report(const Workbench& bench, const RunRequest& request, const FileTree& tree,
         std::string planted);

  void ReadLine(std::string_view line);
  SuiteRun Finish(v1::RunResult run, const Limits& limits) &&;

 private:
  // One run of the go command.
  struct Session {
    std::string folder;
    std::string text;                            // What it printed that is no event.
    std::map<std::string, std::string> builds;   // Their output, by package.
    std::map<std::string, std::string> unbuilt;  // By package, the one whose build failed.
    std::map<std::string, PackageRun> packages;
    bool failed = false;
  };

  struct Event {
    std::string action;
    std::string package;
    std::string test;
    std::string output;
    std::string failed_build;
    double seconds = 0;
  };

  void ReadEvent(const Event& event, Session& session);
  static bool NoteUnbuilt(const std::string& line, Session& session);
  void FinishSession(Session& session, const Limits& limits);

  const Workbench& bench_;
  const RunRequest& request_;
  const FileTree& tree_;
  std::string planted_;
  SourcePlaces places_;
  std::list<Session> sessions_;
  std::string printed_;
  size_t listed_ = 0;
  size_t done_ = 0;
  bool out_of_time_ = false;
  SuiteRun suite_;
};

}  // namespace patchvet::go
