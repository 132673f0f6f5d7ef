// What a run has for itself alone, and must have in the same way at both levels.
#include <arpa/inet.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/child_process.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/text.h"
#include "sandbox/sandbox_fixture.h"

namespace patchvet {
namespace {

using testing::IsEmpty;

TEST_P(SandboxTest, HasItsOwnTemporaryFolders) {
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm"}) {
    const std::string path = fmt::format("{}/patchvet-test-{}", folder, RandomHex(8));
    const UniqueFd users(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    ASSERT_EQ(fchmod(users.get(), 0666), 0);
    ASSERT_EQ(pwrite(users.get(), "user's", 6, 0), 6);
    EXPECT_EQ(Shell(fmt::format("test ! -e {0}; echo own > {0}; cat {0}; rm {0}", path)).stdout(),
              "own\n");
    // A link that is followed by the kernel alone.
    EXPECT_EQ(Shell(fmt::format("ln -s / root; cat root{0} || echo x > root{0}", path)).stdout(),
              "");
    EXPECT_EQ(ReadFile(path).value_or(""), "user's");
    unlink(path.c_str());
  }
}

TEST_P(SandboxTest, UsesTemporaryFoldersByTheirNames) {
  const v1::RunResult result = Python(R"py(
import shutil, subprocess, tempfile
from multiprocessing import shared_memory
os.makedirs('/tmp/a/b'); open('/tmp/a/b/run', 'w').write('#!/bin/sh\necho ran')
os.chmod('/tmp/a/b/run', 0o755); os.rename('/tmp/a/b', '/tmp/a/c'); os.link('/tmp/a/c/run', '/tmp/hard')
assert subprocess.check_output('/tmp/hard') == b'ran\n'
os.symlink('/bin/echo', '/tmp/echo'); open('script', 'w').write('#! /tmp/echo one  two \n'); os.chmod('script', 0o755)
assert subprocess.check_output(['./script', 'three']) == b'one  two ./script three\n'
assert os.path.samefile('/tmp/hard', tempfile.gettempdir() + '/a/c/run')
os.symlink('/tmp/a', 'link'); assert os.readlink('link') == '/tmp/a' and os.listdir('link') == ['c']
assert os.path.realpath('link/c') == '/tmp/a/c'
os.chdir('/tmp/a'); os.chdir('c'); assert os.getcwd() == '/tmp/a/c'
os.chdir('/'); assert os.listdir('tmp/a') == ['c']
os.close(os.open('/tmp/a', os.O_PATH)); shutil.move('/tmp/a', '/var/tmp/a'); shutil.rmtree('/var/tmp/a')
os.mkfifo('/tmp/fifo'); subprocess.Popen('echo piped > /tmp/fifo', shell=True)
assert open('/tmp/fifo').read() == 'piped\n'
memory = shared_memory.SharedMemory('fixed', create=True, size=1)
assert os.listdir('/dev/shm') == ['fixed']; memory.unlink()
print(tempfile.gettempdir())
)py");
  EXPECT_THAT(result, Succeeds());
  EXPECT_EQ(result.stdout(), "/tmp\n");
  EXPECT_THAT(ViolationsOf(result), IsEmpty());
}

TEST_P(SandboxTest, ReachesEachFolderStepByStep) {
  EXPECT_THAT(Python(fmt::format(R"py(
import subprocess, tempfile
os.chdir(work := tempfile.mkdtemp())
for path in os.environ['HOME'], work, '{0}/project', '/' + '{1}/project', '{0}/shown':
    subprocess.check_call(['mkdir', '-p', path]); folder = os.open('/', os.O_PATH)
    for name in path.split('/')[1:]: folder = os.open(name, os.O_PATH, dir_fd=folder)
    assert os.path.samestat(os.fstat(folder), os.stat(path)), path
subprocess.check_call(['mkdir', '-p', work + '/a/b'])
assert os.getcwd() == work and os.listdir('a') == ['b']
)py",
                                 folder_.path(), folder_.path().substr(1))),
              Succeeds());
}

TEST_P(SandboxTest, FindsItsUserAndWorkspaceAndNoClosedFile) {
  // The path is put together in the run, where nothing can have translated it.
  EXPECT_THAT(Python(fmt::format(R"py(
import pwd
folder = '/' + '{}'
assert open(folder + '/project/sub/a.txt').read() == 'base\n'
assert not os.path.exists(folder + '/private.txt') and not os.path.exists('/etc/shadow')
assert os.path.realpath(folder + '/shown/b.txt', strict=True)
assert os.path.samefile(pwd.getpwuid(os.getuid()).pw_dir, os.environ['HOME'])
assert socket.gethostbyname(socket.gethostname()) == '127.0.0.1'
)py",
                                 folder_.path().substr(1))),
              Succeeds());
}

TEST_P(SandboxTest, ReadsOnlyItsOwnProcesses) {
  const Listener listener;
  const std::string secret = RandomHex(8);
  ASSERT_OK_AND_ASSIGN(const ChildProcess other,
                       ChildProcess::Start({.argv = {"/usr/bin/python3", "-c",
                                                     "import time; time.sleep(60)", secret}}));
  const v1::RunResult result = Python(R"py(
import glob, subprocess
child = subprocess.Popen(['sh', '-c', 'echo; read line'], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
child.stdout.readline()  # Until exec has finished, its command line is empty.
os.symlink('/proc', 'link'); proc = os.open('/proc', os.O_RDONLY)
for pid in filter(str.isdigit, os.listdir('/proc')):
    for path, folder in (f'/proc/{pid}', None), (pid, proc), (f'link/{pid}', None), (f'/proc/self/root/proc/{pid}', None), (f'/proc/{pid}/task/{pid}', None):
        try: print(os.read(os.open(path + '/cmdline', os.O_RDONLY, dir_fd=folder), 99))
        except OSError: pass
assert os.read(os.open(f'{child.pid}/cmdline', os.O_RDONLY, dir_fd=proc), 99).startswith(b'sh')
assert open('/proc/self/stat').read().startswith(f'{os.getpid()} ')
assert 'TracerPid:\t0\n' in open('/proc/thread-self/status').read()
for name in 'cpuinfo', 'meminfo', 'mounts', 'sys/kernel/pid_max', f'{os.getppid()}/stat':
    assert open('/proc/' + name).read()
assert '0' in os.listdir('/dev/fd')
own = socket.create_server(('127.0.0.1', 0))
assert [row.split()[9] for row in open('/proc/net/tcp')][1:] == [str(os.fstat(own.fileno()).st_ino)]
)py");
  EXPECT_THAT(result, Succeeds());
  EXPECT_THAT(result.stdout(), testing::Not(testing::HasSubstr(secret)));
}

TEST_P(SandboxTest, SignalsFailOnlyCallsThatWait) {
#ifndef __x86_64__
  if (!sandbox_->HasNamespaces()) GTEST_SKIP() << "only x86-64 lets a tracer restart a call";
#endif
  EXPECT_THAT(Python(R"py(
import signal, subprocess
signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
for _ in range(500): os.stat('sub'); os.mkdir('/tmp/d'); os.chmod('/tmp/d', 0o700); os.rmdir('/tmp/d')
os.mkfifo('fifo'); assert ctypes.CDLL(None).open(b'fifo', os.O_RDONLY) == -1
signal.setitimer(signal.ITIMER_REAL, 0)
child = subprocess.Popen(['sleep', '600']); child.send_signal(signal.SIGSTOP)
assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
child.send_signal(signal.SIGCONT); child.terminate(); assert child.wait() == -signal.SIGTERM
)py",
                     {.wall = std::chrono::seconds(60)}),
              Succeeds());
}

TEST_P(SandboxTest, SharesAFixedPortAndNameWithTheHostAndAnotherRun) {
  const Listener listener;
  const std::string serve = fmt::format(R"py({}
import sys
port, name = {}, b'\0patchvet-test'
tcp = socket.create_server(('', port)); assert tcp.getsockname() == ('0.0.0.0', port)
assert raises(OSError, socket.create_server, ('127.0.0.1', port))
unix = socket.socket(socket.AF_UNIX); unix.bind(name); unix.listen(); assert unix.getsockname() == name
print(flush=True); sys.stdin.read()
for server, address in (tcp, ('127.0.0.1', port)), (unix, name):
    client = socket.socket(server.family); client.connect(address); assert client.getpeername() == address
    client.send(b'x'); assert server.accept()[0].recv(1) == b'x'
    server.setblocking(False); assert raises(BlockingIOError, server.accept)
)py",
                                        kRaises, listener.port);
  ASSERT_OK_AND_ASSIGN(FdPair input, SocketPair(SOCK_STREAM));
  const auto run_another = [&](int stream, std::string_view /*bytes*/) {
    if (stream != 1 || !input.theirs) return;
    EXPECT_THAT(Python(serve), Succeeds());
    input.theirs.Reset();
  };
  EXPECT_THAT(Run({.argv = {"/usr/bin/python3", "-c", "import socket\n" + serve}}, {},
                  {.on_output = run_another, .more_input = input.ours.get()}),
              Succeeds());
  EXPECT_FALSE(WaitReadable(listener.socket.get(), {}));
}

TEST_P(SandboxTest, SendsDatagramsOnlyToItself) {
  const UniqueFd hosts(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_TRUE(bind(hosts.get(), generic, size) == 0 &&
              getsockname(hosts.get(), generic, &size) == 0);
  EXPECT_THAT(Python(fmt::format(R"py({}
hosts = '127.0.0.1', {}
def datagrams(family, address=None):
    made = socket.socket(family, socket.SOCK_DGRAM); made.settimeout(20)
    if address is not None: made.bind(address)
    return made
datagrams(socket.AF_INET).sendto(b'lost', hosts); datagrams(socket.AF_INET).sendmsg([b'lost'], [], 0, hosts)
for family, address, own in (socket.AF_INET, hosts, None), (socket.AF_UNIX, '/tmp/socket', ''), (socket.AF_UNIX, b'\0name', 'relative'):
    server, client = datagrams(family, address), datagrams(family, own)
    client.sendto(b'ask', address); data, sender = server.recvfrom(9); assert data == b'ask'
    server.sendmsg([b'answer'], [], 0, sender); assert client.recvmsg(9)[::3] == (b'answer', address)
    client.connect(address); client.send(b'more'); assert server.recv(9) == b'more'
chosen = datagrams(socket.AF_INET, ('127.0.0.1', 0))
assert raises(OSError, datagrams, socket.AF_INET, chosen.getsockname())
left, right = socket.socketpair(type=socket.SOCK_DGRAM)
socket.send_fds(left, [b'x'], [os.open('sub/a.txt', 0)]); assert os.read(socket.recv_fds(right, 1, 1)[1][0], 4) == b'base'
)py",
                                 kRaises, ntohs(address.sin_port))),
              Succeeds());
  EXPECT_FALSE(WaitReadable(hosts.get(), {}));
}

TEST_P(SandboxTest, HasItsOwnSystemVObjects) {
  const auto key = static_cast<key_t>(std::stoul(RandomHex(3), nullptr, 16) + 1);
  const int hosts = shmget(key, 1, IPC_CREAT | IPC_EXCL | 0666);
  ASSERT_GE(hosts, 0);
  const v1::RunResult result = Python(fmt::format(R"py(
libc, key, hosts = ctypes.CDLL(None), {}, {}
libc.shmat.restype = ctypes.c_long
assert libc.shmat(hosts, 0, 0) == libc.shmctl(hosts, 0, 0) == libc.shmget(key, 1, 0) == -1
own = libc.shmget(key, 1, 0o3600); assert libc.shmget(key, 1, 0) == own and libc.shmget(key, 1, 0o3600) == -1
ctypes.memset(libc.shmat(own, 0, 0), 7, 1); assert ctypes.string_at(libc.shmat(own, 0, 0), 1) == b'\7'
semaphore = libc.semget(key, 1, 0o1600)
assert libc.semop(semaphore, (ctypes.c_short * 3)(0, 2, 0), 1) == 0 and libc.semctl(semaphore, 0, 12) == 2
assert libc.msgctl(libc.msgget(key, 0o1600), 0, 0) == 0 and libc.msgget(key, 0) == -1
print(own)
)py",
                                                  key, hosts));
  EXPECT_EQ(shmctl(hosts, IPC_RMID, nullptr), 0);
  ASSERT_THAT(result, Succeeds());
  if (sandbox_->HasNamespaces()) return;
  sandbox_.reset();
  shmid_ds left{};
  EXPECT_EQ(shmctl(std::stoi(result.stdout()), IPC_STAT, &left), -1);
}

TEST_P(SandboxTest, AnotherThreadCannotChangeAnAddressThatWasChecked) {
  const Listener listener;
  EXPECT_THAT(Python(fmt::format(R"py(
import struct, threading
own = socket.create_server(('127.0.0.1', 0), backlog=500)
addresses = [struct.pack('H', 2) + struct.pack('>H4B8x', port, 127, 0, 0, 1) for port in (own.getsockname()[1], {})]
libc, buffer, done = ctypes.CDLL(None), ctypes.create_string_buffer(16), False
def swap():
    while not done:
        for address in addresses: libc.memcpy(buffer, address, 16)
threading.Thread(target=swap).start()
for _ in range(60):
    with socket.socket() as client: libc.connect(client.fileno(), buffer, 16)
done = True
)py",
                                 listener.port)),
              Succeeds());
  EXPECT_FALSE(WaitReadable(listener.socket.get(), {}));
}

TEST_P(SandboxTest, CannotChangeTheArgumentsThatInitGivesIt) {
  if (sandbox_->HasNamespaces()) GTEST_SKIP() << "only the process level has an argument area";
  EXPECT_THAT(Python(std::string(kRaises) + R"py(
import mmap
libc, word = ctypes.CDLL(None), ctypes.c_long
libc.mmap.restype = libc.mremap.restype = word
area, page = 0x7e000000, mmap.PAGESIZE
assert f'{area:x}-7f000000 r--p' in open('/proc/self/maps').read()
other = libc.mmap(0, page, 3, 0x22, -1, 0)
assert libc.munmap(word(area - page), 2 * page) == libc.mprotect(word(area), page, 3) == -1
assert libc.mmap(word(area), page, 3, 0x32, -1, 0) == libc.madvise(word(area), page, 4) == -1
assert libc.mremap(word(other), page, page, 3, word(area)) == -1
assert libc.mremap(word(area), page, page, 3, word(other)) == -1
assert raises(PermissionError, os.open, '/proc/self/mem', os.O_RDWR)
assert raises(PermissionError, os.open, f"/proc/self/fd/{os.open('/proc/self/mem', 0)}", os.O_RDWR)
)py"),
              Succeeds());
}

}  // namespace
}  // namespace patchvet
