#include "sandbox/monitor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "base/numbers.h"
#include "base/text.h"
#include "sandbox/audit.h"

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;
using Descriptor = Instance::Descriptor;
using v1::StoppedBy;

// Keeps the head and the tail of a stream, `limit` bytes together.
class OutputBuffer {
 public:
  explicit OutputBuffer(uint64_t limit) : half_(limit / 2) {}

  void Append(std::string_view bytes) {
    total_ += bytes.size();
    const std::string_view for_head = bytes.substr(0, half_ - head_.size());
    head_ += for_head;
    tail_ += bytes.substr(for_head.size());
    // Trimming only at twice the size keeps the work linear.
    if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
  }

  bool truncated() const { return total_ > 2 * half_; }

  // Valid UTF-8, with a line where bytes were left out.
  std::string Text() const {
    if (!truncated()) return ToValidUtf8(head_ + tail_);
    return ToValidUtf8(fmt::format("{}\n[... {} bytes left out ...]\n{}", head_, total_ - 2 * half_,
                                   std::string_view(tail_).substr(tail_.size() - half_)));
  }

 private:
  uint64_t half_;
  uint64_t total_ = 0;
  std::string head_;
  std::string tail_;
};

class RunMonitor {
 public:
  RunMonitor(Instance& instance, const Limits& limits, std::string_view input,
             Clock::time_point launched, const WaitOptions& options)
      : instance_(instance),
        limits_(limits),
        options_(options),
        launched_(launched),
        input_(input),
        more_input_(options.more_input),
        output_(limits.output),
        errors_(limits.output),
        paths_(instance.paths().Reversed()) {}

  absl::StatusOr<v1::RunResult> Run() {
    const UniqueFd cancelled(eventfd(0, EFD_CLOEXEC));
    if (!cancelled) return ErrnoError("cannot watch the sandbox");
    const std::stop_callback on_stop(options_.stop, [&] {
      eventfd_write(cancelled.get(), 1);
      instance_.Interrupt();  // This thread may be held up in a callback.
    });
    for (const Descriptor pipe : {Descriptor::kInput, Descriptor::kOutput, Descriptor::kErrors}) {
      fcntl(instance_.fd(pipe), F_SETFL, O_NONBLOCK);
    }
    FeedInput();

    const absl::Status watched = WatchUntilTheEnd(cancelled.get());
    const Clock::time_point ended = Clock::now();
    if (!exited_) instance_.Kill();
    RETURN_IF_ERROR(watched);
    for (const Descriptor pipe : kPipes) {
      while (Drain(pipe)) continue;
      Deliver(pipe, paths_.Apply(held_[pipe]));
    }
    // What init said before it was killed.
    while (!exited_ && WaitReadable(instance_.socket(), {}) && ReceiveMessage().ok()) continue;
    Measure();
    MeasureDisk();
    if (unmeasurable_)
      return Unavailable("cannot measure the run: is this process out of descriptors?");
    return Result(ended);
  }

 private:
  static constexpr std::array kPipes = {Descriptor::kOutput, Descriptor::kErrors,
                                        Descriptor::kReport};

  absl::Status WatchUntilTheEnd(int cancelled) {
    // Init keeps the limit. This is for an init that does not answer.
    const Clock::time_point deadline = launched_ + limits_.wall + std::chrono::seconds(2);
    Clock::time_point next_tick = Clock::now() + ShortestTick();
    while (stopped_by_ == StoppedBy::NONE && !unmeasurable_) {
      std::array<pollfd, 6> watched = {{{instance_.fd(kPipes[0]), POLLIN},
                                        {instance_.fd(kPipes[1]), POLLIN},
                                        {instance_.fd(kPipes[2]), POLLIN},
                                        AwaitedForInput(),
                                        {cancelled, POLLIN},
                                        {instance_.socket(), POLLIN}}};
      const auto pause = std::chrono::ceil<std::chrono::milliseconds>(
          std::max(std::min(next_tick, deadline) - Clock::now(), Clock::duration::zero()));
      if (poll(watched.data(), watched.size(), static_cast<int>(pause.count())) < 0 &&
          errno != EINTR) {
        return ErrnoError("cannot watch the sandbox");
      }
      for (size_t i = 0; i < kPipes.size(); ++i) {
        if (watched[i].revents != 0) Drain(kPipes[i]);
      }
      if (watched[3].revents != 0 && input_.empty()) FetchInput();
      if (watched[3].revents != 0) FeedInput();
      if (options_.stop.stop_requested()) {
        Stop(StoppedBy::CANCELLED);
      } else if (watched[5].revents != 0) {
        const absl::Status heard = ReceiveMessage();
        // An init that was interrupted answers too.
        if ((exited_ || !heard.ok()) && !options_.stop.stop_requested()) return heard;
      }

      const Clock::time_point now = Clock::now();

      if (now >= deadline) Stop(StoppedBy::TIMEOUT);
      if (now >= next_tick || stopped_by_ != StoppedBy::NONE) next_tick = Tick(now);
    }
    return absl::OkStatus();
  }

  // Nothing but measuring stops writes to disk, and they go at gigabytes a second.
  Clock::duration ShortestTick() const {
    return std::chrono::milliseconds(instance_.on_disk() ? 4 : 20);
  }

  // Measures, and returns when to do so next: measuring may take a tenth of the time at most.
  Clock::time_point Tick(Clock::time_point now) {
    const auto after_pause = [this](Clock::time_point started) {
      const Clock::time_point done = Clock::now();
      return done + std::max<Clock::duration>(ShortestTick(), (done - started) * 10);
    };
    Measure();
    if (limits_.cpu && usage_.cpu_seconds > std::chrono::duration<double>(*limits_.cpu).count()) {
      Stop(StoppedBy::CPU);
    }
    const Clock::time_point next = after_pause(now);
    if (now >= next_disk_tick_) {
      MeasureDisk();
      next_disk_tick_ = after_pause(now);
    }
    return next;
  }

  absl::Status ReceiveMessage() {
    ASSIGN_OR_RETURN(const wire::Packet packet, ReceiveFromLauncher(instance_.socket()));
    if (const auto denial = packet.As<protocol::Denial>()) {
      denials_.push_back(*denial);
      if (denial->fatal) Stop(StoppedBy::VIOLATION);
      return absl::OkStatus();
    }
    if (const auto memory = packet.As<protocol::Memory>()) {
      asked_for_memory_ = false;
      usage_.peak_memory = std::max(usage_.peak_memory, memory->bytes);
      if (memory->bytes > instance_.spec().memory) Stop(StoppedBy::MEMORY);
      return absl::OkStatus();
    }
    exited_ = packet.As<protocol::Exited>();
    if (!exited_) return absl::InternalError("the sandbox's answer is unreadable");
    if (exited_->timed_out) Stop(StoppedBy::TIMEOUT);
    denials_ = exited_->denials;
    return absl::OkStatus();
  }

  // The first cause is the one that is kept.
  void Stop(StoppedBy::Value cause) {
    if (stopped_by_ == StoppedBy::NONE) stopped_by_ = cause;
  }

  void Measure() {
    const Usage now = instance_.Measure();
    usage_.cpu_seconds = std::max(usage_.cpu_seconds, now.cpu_seconds);
    usage_.peak_memory = std::max(usage_.peak_memory, now.peak_memory);
    usage_.out_of_processes |= now.out_of_processes;
    if (now.out_of_memory) Stop(StoppedBy::MEMORY);
    if (!now.closed.empty() && !asked_for_memory_)
      asked_for_memory_ =
          wire::Send(instance_.socket(), protocol::Memory{now.peak_memory, now.closed});
    // A cgroup refuses further processes by itself.
    if (now.out_of_processes && !instance_.has_cgroup()) Stop(StoppedBy::VIOLATION);
    unmeasurable_ |= now.unreadable;
  }

  void MeasureDisk() {
    disk_full_ |= instance_.MeasureDisk().full;
    // A tmpfs refuses further writes by itself.
    if (disk_full_ && instance_.on_disk()) Stop(StoppedBy::VIOLATION);
  }

  pollfd AwaitedForInput() const {
    return input_.empty() ? pollfd{more_input_, POLLIN}
                          : pollfd{instance_.fd(Descriptor::kInput), POLLOUT};
  }

  void FetchInput() {
    fetched_.resize(64 << 10);
    const ssize_t count = TEMP_FAILURE_RETRY(read(more_input_, fetched_.data(), fetched_.size()));
    if (count <= 0) more_input_ = -1;
    input_ = {fetched_.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
  }

  void FeedInput() {
    const ssize_t count =
        input_.empty() ? 0 : write(instance_.fd(Descriptor::kInput), input_.data(), input_.size());
    if (count > 0) input_.remove_prefix(static_cast<size_t>(count));
    if (input_.empty() && more_input_ < 0) instance_.Close(Descriptor::kInput);
  }

  // Whether there was anything to read.
  bool Drain(Descriptor pipe) {
    if (instance_.fd(pipe) < 0) return false;
    std::array<char, 64 << 10> chunk;
    const ssize_t count = TEMP_FAILURE_RETRY(read(instance_.fd(pipe), chunk.data(), chunk.size()));
    if (count == 0) instance_.Close(pipe);
    if (count <= 0) return false;
    const std::string_view bytes(chunk.data(), static_cast<size_t>(count));
    paths_.empty() ? Deliver(pipe, bytes) : Deliver(pipe, paths_.Feed(bytes, held_[pipe]));
    return true;
  }

  void Deliver(Descriptor pipe, std::string_view bytes) {
    if (bytes.empty()) return;
    if (pipe == Descriptor::kReport) {
      if (options_.on_report) options_.on_report(bytes);
    } else {
      (pipe == Descriptor::kOutput ? output_ : errors_).Append(bytes);
      if (options_.on_output) options_.on_output(pipe == Descriptor::kOutput ? 1 : 2, bytes);
    }
  }

  void AddViolations(v1::RunResult& result) const {
    if (disk_full_)
      AddLimit(result, "disk",
               "reached the disk limit of " + FormatSize(instance_.spec().build.disk_limit));
    if (usage_.out_of_processes)
      AddLimit(result, "processes",
               fmt::format("reached the limit of {} processes", limits_.processes));
    if (stopped_by_ == StoppedBy::MEMORY)
      AddLimit(result, "memory", "went past the memory limit of " + FormatSize(limits_.memory));
    if (stopped_by_ == StoppedBy::CPU)
      AddLimit(result, "cpu", "used up the CPU time limit of " + FormatDuration(*limits_.cpu));
    if (stopped_by_ == StoppedBy::TIMEOUT)
      AddLimit(result, "timeout", "ran into the time limit of " + FormatDuration(limits_.wall));
    for (const protocol::Denial& denial : denials_) AddDenial(result, denial);
    NoteRefusedRename(result);
  }

  v1::RunResult Result(Clock::time_point ended) {
    v1::RunResult result;
    const int status = exited_ ? exited_->wait_status : SIGKILL;
    result.set_signal(WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    result.set_exit_code(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    result.set_stopped_by(stopped_by_);
    result.set_stdout(output_.Text());
    result.set_stderr(errors_.Text());
    result.set_output_truncated(output_.truncated() || errors_.truncated());
    result.set_seconds(std::chrono::duration<double>(ended - launched_).count());
    if (exited_ && !instance_.has_cgroup()) {
      usage_.cpu_seconds = std::max(usage_.cpu_seconds, exited_->cpu_seconds);
      usage_.peak_memory = std::max(usage_.peak_memory, exited_->largest_process_bytes);
    }
    result.set_cpu_seconds(usage_.cpu_seconds);
    result.set_peak_memory_mib(static_cast<double>(usage_.peak_memory) / (1 << 20));

    *result.mutable_isolation() = instance_.Isolation();
    AddViolations(result);
    return result;
  }

  Instance& instance_;
  const Limits& limits_;
  const WaitOptions& options_;
  Clock::time_point launched_;
  Clock::time_point next_disk_tick_;
  std::string_view input_;
  int more_input_;
  std::string fetched_;
  OutputBuffer output_;
  OutputBuffer errors_;
  PathMap paths_;
  std::array<std::string, Descriptor::kDescriptorCount> held_;
  std::vector<protocol::Denial> denials_;
  Usage usage_;
  bool disk_full_ = false;
  bool unmeasurable_ = false;
  bool asked_for_memory_ = false;
  StoppedBy::Value stopped_by_ = StoppedBy::NONE;
  std::optional<protocol::Exited> exited_;
};

}  // namespace

absl::StatusOr<v1::RunResult> Monitor(Instance& instance, const Limits& limits,
                                      std::string_view input, Clock::time_point launched,
                                      const WaitOptions& options) {
  return RunMonitor(instance, limits, input, launched, options).Run();
}

}  // namespace patchvet
