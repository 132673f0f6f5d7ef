"""The fork server's side of the sandbox: forks a preloaded interpreter into each new sandbox.

This runs in the project's interpreter, so it keeps to Python 3.7 and the standard library.
sandbox/protocol.h describes the messages; sandbox/launcher/command.cc is the same steps for a
command that is started by exec.
"""

from __future__ import annotations

import _socket
import array
import ctypes
import os
import resource

_CHANNEL = 3
_STREAMS = 3
_NAMESPACES = 7
_MOST_DESCRIPTORS = 32
_LARGEST_PACKET = 32 << 10
_MOST_COPIED = 32 << 20

_MADV_POPULATE_READ = 22
_MADV_POPULATE_WRITE = 23
_PR_CAPBSET_DROP = 24
_SECCOMP_SET_MODE_FILTER = 1
_NEW_LISTENER = 1 << 3
_WAIT_KILLABLE = 1 << 5
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)
_libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
_libc.madvise.argtypes = [ctypes.c_ulong, ctypes.c_ulong, ctypes.c_int]
_libc.syscall.argtypes = [ctypes.c_long] * 4


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def serve(greeting: bytes, *, ahead: bool = False) -> list[str]:
    """Serves until the host leaves. Returns only in a forked process, with that command's argv.

    By then the process is confined, and has the command's folder, environment and streams. With
    `ahead`, forks are made before they are needed, and take their page faults meanwhile.
    """
    refuse_shared_state()
    spans = _spans_to_fault() if ahead else []
    channel = _socket.socket(fileno=_CHANNEL)
    channel.send(b"Gi" + greeting)
    while True:
        descriptors = array.array("i")
        room = _socket.CMSG_SPACE(_MOST_DESCRIPTORS * descriptors.itemsize)
        packet, rights, _, _ = channel.recvmsg(_LARGEST_PACKET, room)
        if not packet:
            os._exit(0)
        descriptors.frombytes(rights[0][2])
        child = os.fork()
        if child == 0:
            channel.close()
            return _become_command(packet[2:], list(descriptors), spans)
        for descriptor in descriptors:
            os.close(descriptor)
        os.waitpid(child, 0)


def refuse_shared_state() -> None:
    """A thread would be missing from each fork; the rest would carry one run into the next."""
    if len(os.listdir("/proc/self/task")) > 1:
        raise SystemExit("preloading started a thread")
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        pass
    else:
        raise SystemExit("preloading left a process")
    # The listing itself holds one descriptor.
    if len(os.listdir("/proc/self/fd")) > _CHANNEL + 2:
        raise SystemExit("preloading left a file open")
    with open("/proc/self/maps", "rb") as mappings:
        if any(line.split()[1] in (b"rw-s", b"rwxs") for line in mappings):
            raise SystemExit("preloading mapped shared memory")


def _spans_to_fault() -> list[tuple[int, int, int]]:
    """The arguments of madvise. The copies count toward the server's memory, so they are few."""
    spans, copied = [], 0
    with open("/proc/self/maps", "rb") as mappings:
        for addresses, mode, *_ in map(bytes.split, mappings):
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            if end - start > _MOST_COPIED:
                continue
            if mode == b"rw-p" and copied + end - start <= _MOST_COPIED:
                copied += end - start
                spans.append((start, end - start, _MADV_POPULATE_WRITE))
            elif mode in (b"r--p", b"r-xp"):
                spans.append((start, end - start, _MADV_POPULATE_READ))
    return spans


def _become_command(
    request: bytes, descriptors: list[int], spans: list[tuple[int, int, int]]
) -> list[str]:
    init, *rest = descriptors
    streams, rest = rest[:_STREAMS], rest[_STREAMS:]
    namespaces, cgroups = rest[:_NAMESPACES], rest[_NAMESPACES:]
    process_limit, file_limit, seccomp_call, audited, seccomp_filter = request.split(b" ", 4)
    to_init = _socket.socket(fileno=init)
    try:
        for namespace in namespaces:
            _check(_libc.setns(namespace, 0), "join a namespace")
        _drop_capabilities()
        _become_child_of_init()
        for span in spans:
            _libc.madvise(*span)  # Before Linux 5.14 this fails, and the run takes the faults.
        for cgroup in cgroups:
            os.write(cgroup, b"0")
        if int(process_limit):
            _lower_limit(resource.RLIMIT_NPROC, int(process_limit))
        _lower_limit(resource.RLIMIT_FSIZE, int(file_limit))
        os.setsid()
        for target, stream in enumerate(streams):
            os.dup2(stream, target)
        for descriptor in descriptors[1:]:
            os.close(descriptor)
        listener = _load_filter(int(seccomp_call), seccomp_filter, listen=audited == b"1")
    except (OSError, ValueError) as error:
        to_init.send(b"Yi" + str(error).encode())
        os._exit(1)
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", listener))]
    to_init.sendmsg([b"Yi%d" % os.getpid()], rights if listener else [])
    for descriptor in listener:
        os.close(descriptor)
    return _take_command(to_init.detach())


def _drop_capabilities() -> None:
    """Joining a user namespace gave every capability in it. no_new_privs is inherited."""
    capability = 0
    while _libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    _check(_libc.capset(header, (ctypes.c_uint32 * 6)()), "drop capabilities")


def _load_filter(seccomp_call: int, instructions: bytes, *, listen: bool) -> list[int]:
    """Returns the descriptor on which init is to hear the denied calls, if any."""
    program = _Filter(len(instructions) // 8, instructions)
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER) if listen else (0,):
        loaded = _libc.syscall(
            seccomp_call, _SECCOMP_SET_MODE_FILTER, flags, ctypes.addressof(program)
        )
        if loaded >= 0:
            break
    _check(min(loaded, 0), "load the seccomp filter")
    return [loaded] if listen else []


def _become_child_of_init() -> None:
    """The first fork enters the PID namespace, and the second leaves an orphan for its init."""
    inside = os.fork()
    if inside:
        os.waitpid(inside, 0)
        os._exit(0)
    if os.fork():
        os._exit(0)


def _lower_limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    if hard == resource.RLIM_INFINITY or value < hard:
        resource.setrlimit(kind, (value, value))


def _take_command(init: int) -> list[str]:
    with open(init, "rb") as stream:
        fields = [os.fsdecode(field) for field in stream.read().split(b"\0")[:-1]]
    if not fields:
        os._exit(0)
    folder, count, *rest = fields
    os.chdir(folder)
    os.environ.clear()
    for variable in rest[int(count) :]:
        name, _, value = variable.partition("=")
        os.environ[name] = value
    return rest[: int(count)]


def _check(result: int, step: str) -> None:
    if result != 0:
        error = ctypes.get_errno()
        raise OSError(error, f"cannot {step}: {os.strerror(error)}")
