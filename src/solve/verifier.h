// Reads and judges what a generator sends, and keeps the hidden tests from it.
#pragma once

#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "verify/pipeline.h"

namespace patchvet::solve {

struct VerifyOptions {
  std::string intent;               // To enforce.
  std::vector<std::string> select;  // On top of the caller's selection, if there is one.
  bool run_all = false;             // Whatever `fail_fast` says.
  bool with_hidden_tests = false;
  OnProgress on_progress;
};

// Safe to use from several threads. Errors are as for Engine::Verify.
class Verifier {
 public:
  // `shown_request` is from WithoutHiddenTests. `time_is_up` stops every run but that with the
  // hidden tests.
  Verifier(const Job& job, const GivenTests& tests, v1::Request shown_request,
           std::stop_token time_is_up)
      : job_(job),
        tests_(tests),
        shown_request_(std::move(shown_request)),
        time_is_up_(std::move(time_is_up)) {}

  // With the caller's tests, but for the hidden ones.
  const FileTree& shown_tree() const { return *tests_.Shown().base; }
  const FileTree& base() const { return *job_.base; }
  const std::string& project() const { return job_.place().folder; }
  // The required tests that are not hidden.
  const std::vector<std::string>& required() const { return required_; }
  bool has_hidden_tests() const { return tests_.without_hidden != nullptr; }

  absl::StatusOr<ReadEdit> Read(std::string_view reply) const {
    return ReadPatch(job_, tests_.Shown(), reply);
  }

  absl::StatusOr<Verification> Verify(const ChangeSet& changes, const VerifyOptions& options,
                                      Depth depth = Depth::kTests) const;

  // On the base's source, with no gate, and only `select` where the runner can select. The caller's
  // tests are required unless there are `new_tests`.
  absl::StatusOr<Verification> RunTests(const ChangeSet& new_tests,
                                        const std::vector<std::string>& select,
                                        const OnProgress& on_progress) const;

  // The verdict for what could not be judged: by `findings`, or INCONCLUSIVE by `trouble`.
  v1::Verdict Dismiss(const std::vector<v1::Finding>& findings, absl::Status trouble = {}) const;

 private:
  using Work = std::function<absl::StatusOr<Verification>(const Job&)>;

  absl::StatusOr<Verification> InTurn(v1::Request request, const std::vector<std::string>& select,
                                      const std::stop_token& stop, const Work& work) const;

  const Job& job_;
  const GivenTests& tests_;
  const v1::Request shown_request_;
  const std::stop_token time_is_up_;
  const std::vector<std::string> required_{shown_request_.require().begin(),
                                           shown_request_.require().end()};
  // GCC 12's std::counting_semaphore can lose a wake-up.
  mutable std::mutex mutex_;
  mutable std::condition_variable turn_ended_;
  mutable size_t running_ = 0;
};

// The job's request without its hidden tests, and without the names that fit no other test.
absl::StatusOr<v1::Request> WithoutHiddenTests(const Job& job, const GivenTests& tests);

// Judges equal patches once, whichever candidates send them. Safe to use from several threads.
class VerdictCache {
 public:
  struct Entry {
    Verification result;
    ChangeSet changes;      // As judged.
    bool repeated = false;  // The answer is that for an earlier patch.
  };

  explicit VerdictCache(const Verifier& verifier) : verifier_(verifier) {}

  absl::StatusOr<Entry> Verify(const ChangeSet& changes, const VerifyOptions& options);

 private:
  absl::StatusOr<Entry> VerifyOnce(const std::string& key, const ChangeSet& changes,
                                   const VerifyOptions& options);

  const Verifier& verifier_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<absl::StatusOr<Entry>>> entries_;
};

}  // namespace patchvet::solve
