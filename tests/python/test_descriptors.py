"""Running out of descriptors gives no verdict, at once, and never a wrong one."""

import json
import resource
import subprocess
import sys

import pytest

from projects import BREAK, command_line

HOLD = """\
import array, os, socket, sys
os.setuid(int(sys.argv[1]))
left, right = socket.socketpair()
socket.send_fds(left, [b"x"], [0] * 200)
print(flush=True)
sys.stdin.read()
"""


def verify(shop, descriptors, *flags):
    ran = command_line(
        *("verify", "--repo", shop, "--json", *flags, "-"),
        stdin=shop.diff(BREAK),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors)),
    )
    return json.loads(ran.stdout)


@pytest.mark.parametrize("level", [[], ["--process-level"]])
def test_a_low_limit_gives_the_right_verdict_or_names_the_cause(shop, level):
    for descriptors in (32, 40, 48):
        verdict = verify(shop, descriptors, *level)
        if verdict["outcome"] == "INCONCLUSIVE":
            assert "Too many" in verdict["feedback"] or "descriptors" in verdict["feedback"]
        else:
            assert (verdict["outcome"], verdict["failure"]) == ("REJECTED", "ASSERTION")


def test_descriptors_that_other_processes_have_sent_stall_nothing(shop):
    """The kernel counts those that no one has received yet, for all of a user's processes."""
    ran = command_line("run", "--repo", shop, "--process-level", "--", "id", "-u")
    if ran.returncode == 125:
        pytest.skip("this host has no process level")
    command = [sys.executable, "-c", HOLD, ran.stdout.strip()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        verdict = verify(shop, 128)
    assert verdict["outcome"] == "INCONCLUSIVE"
    assert "Too many references" in verdict["feedback"]
