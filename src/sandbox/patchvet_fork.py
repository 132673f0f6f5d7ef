"""The fork server's side of the sandbox: forks a preloaded interpreter into each new sandbox.

This runs in the project's interpreter, so it keeps to Python 3.7 and the standard library.
protocol.h describes the messages; launcher/body.cc is the same steps for a command that is
started by exec.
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

_PR_SET_SECCOMP = 22
_PR_CAPBSET_DROP = 24
_SECCOMP_MODE_FILTER = 2
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)
_libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def serve(greeting: bytes) -> list[str]:
    """Serves until the host leaves. Returns only in a forked process, with that command's argv.

    By then the process is confined, and has the command's folder, environment and streams.
    """
    _refuse_shared_state()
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
            return _become_body(packet[2:], list(descriptors))
        for descriptor in descriptors:
            os.close(descriptor)
        os.waitpid(child, 0)


def _refuse_shared_state() -> None:
    """A thread would be missing from each fork; the rest would carry one run into the next."""
    if len(os.listdir("/proc/self/task")) > 1:
        raise SystemExit("preloading started a thread")
    # The listing itself holds one descriptor.
    if len(os.listdir("/proc/self/fd")) > _CHANNEL + 2:
        raise SystemExit("preloading left a file open")
    with open("/proc/self/maps", "rb") as mappings:
        if any(line.split()[1] in (b"rw-s", b"rwxs") for line in mappings):
            raise SystemExit("preloading mapped shared memory")


def _become_body(request: bytes, descriptors: list[int]) -> list[str]:
    init, *rest = descriptors
    streams, rest = rest[:_STREAMS], rest[_STREAMS:]
    namespaces, cgroups = rest[:_NAMESPACES], rest[_NAMESPACES:]
    process_limit, file_limit, seccomp_filter = request.split(b" ", 2)
    try:
        for namespace in namespaces:
            _check(_libc.setns(namespace, 0), "join a namespace")
        _confine(seccomp_filter)
        _become_child_of_init()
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
    except (OSError, ValueError) as error:
        os.write(init, str(error).encode())
        os._exit(1)
    os.write(init, b"%d" % os.getpid())
    return _take_command(init)


def _confine(seccomp_filter: bytes) -> None:
    """Joining a user namespace gave every capability in it. no_new_privs is inherited."""
    capability = 0
    while _libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    _check(_libc.capset(header, (ctypes.c_uint32 * 6)()), "drop capabilities")
    program = _Filter(len(seccomp_filter) // 8, seccomp_filter)
    loaded = _libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program), 0, 0)
    _check(loaded, "load the seccomp filter")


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
