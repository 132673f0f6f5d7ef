#include "sandbox/launcher/tracer.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include <climits>

#include "sandbox/filter_marks.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using protocol::kArgumentArea;
using protocol::kArgumentAreaSize;

constexpr size_t kSlotSize = 2 * PATH_MAX;  // For one call.
constexpr int kCallStop = SIGTRAP | 0x80;

void MapArgumentArea(TracedCall& call) {
  const Call::Arguments arguments = {kArgumentArea, kArgumentAreaSize, PROT_READ,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE};
  call.SetNumber(SYS_mmap);
  for (int i = 0; i < std::ssize(arguments); ++i) call.SetArgument(i, arguments[i]);
}

}  // namespace

uint64_t TracedCall::Place(std::string_view bytes) {
  const uint64_t address = slot_ + placed_;
  for (; !bytes.empty() && error_ == 0; placed_ += sizeof(long)) {
    long word = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
    if (slot_ == 0 || placed_ == kSlotSize ||
        ptrace(PTRACE_POKEDATA, thread(), slot_ + placed_, word) != 0)
      Fail(ENOMEM);
  }
  return address;
}

void TracedCall::SetArgument(int index, uint64_t value) {
  registers_.argument(index) = value;
  changed_ = true;
}

void TracedCall::SetNumber(int number) {
  registers_.number() = number;
  changed_ = true;
}

void TracedCall::OnSuccess(Finisher finisher) {
  finisher_ = std::move(finisher);
  changed_ = true;
}

Tracer::Tracer(pid_t command, Handlers handlers) : handlers_(std::move(handlers)) {
  static constexpr long kOptions = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD |
                                   PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC |
                                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  Check(ptrace(PTRACE_SEIZE, command, 0, kOptions), "trace the command");
  // The command's process is a fork of init, so it has this too.
  const bool is_read =
      Call(command, 0, {}).Read<long>(reinterpret_cast<uint64_t>(&kOptions)) == kOptions;
  Require(is_read, "trace the command");
  for (uint64_t slot = kArgumentArea + kArgumentAreaSize; slot > kArgumentArea;)
    free_slots_.push_back(slot -= kSlotSize);
}

void Tracer::Retry(const HeldCall& call) {
  if (ptrace(PTRACE_INTERRUPT, call.thread(), 0, 0) != 0) return call.Fail(EACCES);
  retrying_.insert(call.thread());
  call.Fail(kRestart);
}

void Tracer::OnStatus(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) return Forget(thread);
  const int event = status >> 16;
  long signal = 0;
  if (WSTOPSIG(status) == kCallStop) {
    OnCallStop(thread);
  } else if (event == 0) {
    signal = WSTOPSIG(status);
    KeepFromFailing(thread);
  } else if (event == PTRACE_EVENT_SECCOMP && !IsChanged(thread)) {
    Enter(thread, handlers_.traced);
  } else if (event == PTRACE_EVENT_EXEC) {
    unsigned long former = 0;  // A thread that starts a program takes its process's id.
    ptrace(PTRACE_GETEVENTMSG, thread, 0, &former);
    Forget(static_cast<pid_t>(former));
    Forget(thread);
    without_area_.insert(thread);
  } else if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
    ptrace(PTRACE_LISTEN, thread, 0, 0);  // It stays stopped until SIGCONT.
    return;
  }
  const bool watched =
      IsChanged(thread) || retrying_.contains(thread) || without_area_.contains(thread);
  ptrace(watched ? PTRACE_SYSCALL : PTRACE_CONT, thread, 0, signal);
}

void Tracer::OnCallStop(pid_t thread) {
  if (IsChanged(thread)) return Leave(thread);
  uint8_t kind = 0;  // The first field of ptrace_syscall_info.
  ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof kind, &kind);
  if (kind != PTRACE_SYSCALL_INFO_ENTRY) return;
  if (without_area_.contains(thread)) return Enter(thread, MapArgumentArea);
  retrying_.erase(thread);
  Enter(thread, handlers_.retried);
}

void Tracer::Enter(pid_t thread, const std::function<void(TracedCall&)>& handler) {
  const Registers original(thread);
  TracedCall call(original, free_slots_.empty() ? 0 : free_slots_.back());
  handler(call);
  if (call.error_ != 0) {
    call.registers_ = original;
    call.registers_.number() = -1;
    call.registers_.result() = -call.error_;
    return call.registers_.Store();
  }
  if (!call.changed_) return;
  const uint64_t slot = call.placed_ == 0 ? 0 : call.slot_;
  if (slot != 0) free_slots_.pop_back();
  changed_.emplace(thread, Change{original, slot, std::move(call.finisher_)});
  call.registers_.Store();
}

// Callers rely on their registers, and an interrupted call is made again from them.
void Tracer::Leave(pid_t thread) {
  Change& change = changed_.at(thread);
  const auto result = static_cast<long>(Registers(thread).result());
  Registers& registers = change.original;
  if (without_area_.contains(thread)) {
    if (result != kArgumentArea) kill(thread, SIGKILL);
    registers.Rewind();
  } else {
    registers.result() =
        change.finisher && result >= 0 ? change.finisher(registers.AsCall(), result) : result;
  }
  registers.Store();
  Forget(thread);
}

// A signal interrupts the wait for the listener, and programs expect no EINTR of stat or mkdir.
void Tracer::KeepFromFailing(pid_t thread) const {
  Registers registers(thread);
  if (static_cast<long>(registers.result()) != -kRestartIfAsked ||
      !handlers_.was_held(registers.AsCall()))
    return;
  registers.result() = -kRestart;
  registers.Store();
}

void Tracer::Forget(pid_t thread) {
  if (const auto change = changed_.extract(thread); change && change.mapped().slot != 0)
    free_slots_.push_back(change.mapped().slot);
  retrying_.erase(thread);
  without_area_.erase(thread);
}

void GuardArgumentArea(TracedCall& call) {
  const auto touches = [&](int address, int size) {
    const uint64_t start = call.Argument(address) & protocol::kAddressBits;
    return start < kArgumentArea + kArgumentAreaSize &&
           (start >= kArgumentArea || call.Argument(size) > kArgumentArea - start);
  };
  const bool moves = call.number() == SYS_mremap && (call.Argument(3) & MREMAP_FIXED) != 0;
  if (touches(0, 1) || (moves && touches(4, 2))) call.Fail(ENOMEM);
}

}  // namespace patchvet::launcher
