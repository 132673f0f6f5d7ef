#include "syntax/worker_pool.h"

#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include <absl/cleanup/cleanup.h>

#include "base/file_system.h"
#include "base/framed_stream.h"
#include "embedded/SyntaxWorker.h"
#include "syntax/wire.h"

namespace patchvet::syntax {
namespace {

constexpr unsigned kMostWorkers = 8;
constexpr size_t kLargestAnswer = 256 << 20;

absl::StatusOr<std::string> Exchange(const UniqueFd& socket, std::string_view request) {
  return ExchangeFrames(socket.get(), request, std::chrono::seconds(wire::kSecondsForARequest),
                        kLargestAnswer);
}

}  // namespace

WorkerPool::WorkerPool()
    : most_workers_(std::clamp(std::thread::hardware_concurrency(), 2U, kMostWorkers)),
      owner_(getpid()) {}

absl::StatusOr<std::string> WorkerPool::Ask(std::string_view request) {
  std::unique_ptr<Worker> worker = TakeTurn();
  const absl::Cleanup end_turn = [&] { EndTurn(std::move(worker)); };
  const auto started = std::chrono::steady_clock::now();
  absl::StatusOr<std::string> answer;
  if (worker) {
    answer = Exchange(worker->socket, request);
    if (answer.ok()) return answer;
    worker.reset();
    // A kept worker may have been killed, or spoilt by earlier text. Only a fresh one's crash
    // says something about this request.
    const auto spent = std::chrono::steady_clock::now() - started;
    if (spent >= std::chrono::seconds(wire::kSecondsForARequest)) return answer;
  }
  ASSIGN_OR_RETURN(worker, Start());
  answer = Exchange(worker->socket, request);
  if (!answer.ok()) worker.reset();
  return answer;
}

std::unique_ptr<WorkerPool::Worker> WorkerPool::TakeTurn() {
  std::unique_lock lock(mutex_);
  if (const pid_t self = getpid(); std::exchange(owner_, self) != self) {
    // The host has forked, and two processes cannot share a conversation.
    idle_.clear();
    busy_ = 0;
  }
  turn_ended_.wait(lock, [&] { return busy_ < most_workers_; });
  ++busy_;
  if (idle_.empty()) return nullptr;
  // The last one used, which has the queries compiled and the latest trees.
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

void WorkerPool::EndTurn(std::unique_ptr<Worker> worker) {
  const std::lock_guard lock(mutex_);
  if (worker) idle_.push_back(std::move(worker));
  --busy_;
  turn_ended_.notify_one();
}

absl::StatusOr<int> WorkerPool::Program() {
  const std::lock_guard lock(mutex_);
  if (!program_) {
    ASSIGN_OR_RETURN(program_, SealedMemoryFile("patchvet-syntax", embedded::SyntaxWorker(),
                                                /*executable=*/true));
  }
  return program_.get();
}

absl::StatusOr<std::unique_ptr<WorkerPool::Worker>> WorkerPool::Start() {
  ASSIGN_OR_RETURN(const int program, Program());
  ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_STREAM));
  ASSIGN_OR_RETURN(ChildProcess process, ChildProcess::Start({.argv = {"patchvet-syntax"},
                                                              .descriptors = {sockets.theirs.get()},
                                                              .executable = program}));
  sockets.theirs.Reset();
  const absl::StatusOr<std::string> greeting = Exchange(sockets.ours, "");
  if (!greeting.ok()) {
    return Unavailable("the syntax worker did not start: {}", Message(greeting.status()));
  }
  if (const uint32_t error = wire::Reader(*greeting).Number(); error != 0) {
    return SystemError(static_cast<int>(error), "cannot confine the syntax worker with seccomp");
  }
  return std::make_unique<Worker>(Worker{std::move(process), std::move(sockets.ours)});
}

}  // namespace patchvet::syntax
