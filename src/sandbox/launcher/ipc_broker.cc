#include "sandbox/launcher/ipc_broker.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace patchvet::launcher {

struct IpcBroker::Kind {
  int get;
  int control;
  std::array<int, 2> uses;
  int flags_index;    // Among the arguments of `get`.
  int command_index;  // Among those of `control`.

  long Remove(int id) const {
    std::array<int, 3> arguments = {id};
    arguments[command_index] = IPC_RMID;
    return syscall(control, arguments[0], arguments[1], arguments[2]);
  }
};

const std::array<IpcBroker::Kind, 3> IpcBroker::kKinds = {{
    {SYS_shmget, SYS_shmctl, {SYS_shmat, SYS_shmat}, 2, 1},
    {SYS_semget, SYS_semctl, {SYS_semop, SYS_semtimedop}, 2, 2},
    {SYS_msgget, SYS_msgctl, {SYS_msgsnd, SYS_msgrcv}, 1, 1},
}};

IpcBroker::~IpcBroker() {
  for (size_t i = 0; i < kKinds.size(); ++i) {
    for (const auto& [id, key] : objects_[i]) kKinds[i].Remove(id);
  }
}

bool IpcBroker::Serve(const HeldCall& call) {
  for (size_t i = 0; i < kKinds.size(); ++i) {
    const Kind& kind = kKinds[i];
    const int number = call.number();
    if (number == kind.get) {
      Get(call, kind, objects_[i]);
    } else if (number != kind.control && std::ranges::count(kind.uses, number) == 0) {
      continue;
    } else if (!objects_[i].contains(call.Integer(0)) ||
               (number == SYS_shmat && (call.Integer(2) & SHM_REMAP) != 0)) {
      call.Fail(EINVAL);  // That flag could replace the argument area.
    } else {
      number == kind.control ? Control(call, kind, objects_[i]) : call.LetThrough();
    }
    return true;
  }
  return false;
}

bool IpcBroker::IsQuick(const Call& call) {
  return call.number() == SYS_shmat || std::ranges::any_of(kKinds, [&](const Kind& kind) {
           return call.number() == kind.get || call.number() == kind.control;
         });
}

void IpcBroker::Get(const HeldCall& call, const Kind& kind, Objects& objects) {
  constexpr size_t kMostObjects = 256;  // The host has only 4,096 segments for all its users.
  const key_t key = call.Integer(0);
  const int flags = call.Integer(kind.flags_index);
  const auto found = std::ranges::find(objects, key, &Objects::value_type::second);
  if (key != IPC_PRIVATE && found != objects.end()) {
    const bool exclusive = (flags & (IPC_CREAT | IPC_EXCL)) == (IPC_CREAT | IPC_EXCL);
    return exclusive ? call.Fail(EEXIST) : call.Return(found->first);
  }
  if (key != IPC_PRIVATE && (flags & IPC_CREAT) == 0) return call.Fail(ENOENT);
  if (objects.size() == kMostObjects) return call.Fail(ENOSPC);
  Call::Arguments arguments = {IPC_PRIVATE, call.Argument(1)};
  arguments[kind.flags_index] = flags & ~0077;  // Closed to the host's other users.
  const long id = syscall(kind.get, arguments[0], arguments[1], arguments[2]);
  if (id >= 0) objects[static_cast<int>(id)] = key;
  call.Return(id);
}

void IpcBroker::Control(const HeldCall& call, const Kind& kind, Objects& objects) {
  const int command = call.Integer(kind.command_index);
  if (command == IPC_RMID) {
    objects.erase(call.Integer(0));
    return call.Return(kind.Remove(call.Integer(0)));
  }
  // Most other commands take the id for an index into the host's table.
  const bool is_for_the_object = command == IPC_STAT || command == IPC_SET ||
                                 (kind.get == SYS_semget && GETPID <= command && command <= SETALL);
  is_for_the_object ? call.LetThrough() : call.Fail(EINVAL);
}

}  // namespace patchvet::launcher
