// What ordinary tests do, and must be able to do at both levels.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "sandbox/sandbox_fixture.h"

namespace patchvet {
namespace {

TEST_P(SandboxTest, BindsEverySocketPathThatFitsAnAddress) {
  EXPECT_THAT(Python(std::string(kRaises) + R"py(
import tempfile
assert tempfile.gettempdir() == '/tmp'
for folder in '/tmp', tempfile.mkdtemp(), '/var/tmp', os.environ['HOME']:
    for size in 60, 90, 107:
        path = (folder + '/').ljust(size, 's')
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind(path); server.listen(); assert raises(OSError, client.bind, path)
        client.connect(path); assert server.getsockname() == client.getpeername() == path
        client.send(b'x'); assert server.accept()[0].recv(1) == b'x'
        os.unlink(path)
assert raises(FileNotFoundError, socket.socket(socket.AF_UNIX).bind, '/tmp/none/'.ljust(107, 's'))
os.symlink('/usr', '/tmp/out')
assert raises(OSError, socket.socket(socket.AF_UNIX).bind, '/tmp/out/'.ljust(107, 's'))
)py"),
              Succeeds());
}

TEST_P(SandboxTest, KnowsATemporaryFolderByOneName) {
  EXPECT_THAT(Python(R"py(
import subprocess
project = os.getcwd(); os.mkdir('/tmp/a'); os.symlink(os.path.relpath('/tmp/a'), 'link')
assert os.path.samefile('link', '/tmp/a')
os.fchdir(folder := os.open('/tmp/a', os.O_RDONLY))
assert os.getcwd() == os.readlink('/proc/self/cwd') == os.readlink(f'/proc/self/fd/{folder}') == '/tmp/a'
open('run', 'w').write('#!/bin/sh\necho $0 $#'); os.chmod('run', 0o755)
assert subprocess.check_output(['/tmp/a/run', 'x']) == b'/tmp/a/run 1\n'
assert subprocess.check_output(['/tmp/a/run'] + ['x'] * 2000).endswith(b' 2000\n')
for path in '/usr/bin', project, '/var/tmp':
    os.symlink(os.path.relpath(path), 'link')
    assert os.path.samefile(os.path.relpath(path), path) and os.path.samefile('link', path), path
    os.unlink('link')
)py"),
              Succeeds());
}

TEST_P(SandboxTest, OpensOnlyItsOwnTerminalsByName) {
  const UniqueFd hosts(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name{};
  ASSERT_TRUE(unlockpt(hosts.get()) == 0 && ptsname_r(hosts.get(), name.data(), name.size()) == 0 &&
              chmod(name.data(), 0666) == 0);
  EXPECT_THAT(Python(fmt::format(R"py({}
import subprocess
assert raises(FileNotFoundError, os.open, '{}', os.O_RDWR)
master, terminal = os.openpty()
os.write(os.open(os.ttyname(terminal), os.O_RDWR), b'a'); assert os.read(master, 1) == b'a'
subprocess.check_call('printf b > $(tty); printf c > /dev/stdin', shell=True, stdin=terminal)
assert os.read(master, 1) + os.read(master, 1) == b'bc'
)py",
                                 kRaises, name.data())),
              Succeeds());
}

TEST_P(SandboxTest, ListsTheFoldersAboveWhatIsShown) {
  EXPECT_THAT(Python(fmt::format(R"py({}
import pathlib, subprocess
folder = '/' + '{}'
assert sorted(os.listdir(folder)) == ['project', 'shown']
for path in *pathlib.Path.cwd().parents, *pathlib.Path(folder).parents: os.listdir(path)
assert {{'dev', 'etc', 'proc', 'tmp', 'usr'}} <= set(os.listdir('/')) and os.listdir('/var') == ['tmp']
assert 'passwd' in os.listdir('/etc') and 'shadow' not in os.listdir('/etc') and 'null' in os.listdir('/dev')
assert os.path.samefile('/bin/..', os.path.dirname(os.path.realpath('/bin')))
root = os.open('/', os.O_RDONLY); etc = os.open('etc', os.O_RDONLY, dir_fd=root)
assert os.path.samestat(os.fstat(root), os.stat('/')) and os.path.samestat(os.fstat(root), os.stat('..', dir_fd=etc))
assert b'sandbox' in os.read(os.open('passwd', os.O_RDONLY, dir_fd=etc), 999)
assert raises(FileNotFoundError, lambda: os.open('shadow', os.O_RDONLY, dir_fd=etc))
os.fchdir(root); assert os.getcwd() == '/' and 'bin' in os.listdir('usr')
subprocess.check_call(['bin/sh', '-c', 'echo > dev/null'])
assert raises(OSError, os.mkdir, 'new') and raises(OSError, os.chmod, '/etc', 0o777)
)py",
                                 kRaises, folder_.path().substr(1))),
              Succeeds());
}

TEST_P(SandboxTest, ChangesModesAndAttributesOfItsOwnFiles) {
  const bool has_attributes = setxattr(Path("private.txt").c_str(), "user.a", "", 0, 0) == 0;
  EXPECT_THAT(Python(fmt::format(R"py({}
memory = os.memfd_create('m'); os.fchmod(memory, 0o600); assert os.fstat(memory).st_mode & 0o777 == 0o600
os.mkdir('/tmp/d'); os.chmod('/tmp/d', 0o2775); assert os.stat('/tmp/d').st_mode & 0o7777 == 0o2775
os.kill(os.getppid(), 0)
assert raises(OSError, os.setxattr, '{}', 'user.a', b'1')
if {:d}:
    os.setxattr('sub/a.txt', 'user.a', b'1'); assert os.getxattr('sub/a.txt', 'user.a') == b'1'
    os.removexattr(os.open('sub/a.txt', os.O_RDONLY), 'user.a'); assert 'user.a' not in os.listxattr('sub/a.txt')
)py",
                                 kRaises, Path("shown/b.txt"), has_attributes)),
              Succeeds());
  EXPECT_LT(getxattr(Path("shown/b.txt").c_str(), "user.a", nullptr, 0), 0);
}

// Under root, the fixture's closed folder "shown" makes the run keep a capability.
TEST_P(SandboxTest, CannotUseAFileThatItHasClosed) {
  EXPECT_THAT(Python(std::string(kRaises) + R"py(
for folder in 'd', '/tmp/d':
    os.mkdir(folder); path = folder + '/f'; os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0))
    assert raises(PermissionError, open, path) and not os.access(path, os.R_OK) and os.stat(path)
    os.chmod(path, 0o400); open(path); assert raises(PermissionError, open, path, 'w')
    os.chmod(folder, 0)
    for call, name in (os.listdir, folder), (os.chdir, folder), (os.stat, path), (open, path):
        assert raises(PermissionError, call, name), (call, name)
    os.chmod(folder, 0o700); open(path)
)py"),
              Succeeds());
}

}  // namespace
}  // namespace patchvet
