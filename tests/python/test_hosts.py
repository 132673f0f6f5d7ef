"""The library as a guest: beside other copies of protobuf, unloaded, and with SIGCHLD ignored."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from projects import ROOT

LIBRARY = os.environ.get("PATCHVET_LIBRARY", str(ROOT / "build/lib/libpatchvet.so.1"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = CACHE / "patchvet-build/tools"

HOST = f"""
import _ctypes, ctypes, json, os, signal, sys
from ctypes import byref, c_char_p, c_size_t, c_void_p

def verify(mode=os.RTLD_LOCAL):
    library = ctypes.CDLL({LIBRARY!r}, mode)
    library.patchvet_buffer_data.restype = c_char_p
    library.patchvet_engine_new.restype = library.patchvet_verify.restype = c_void_p
    engine, out = c_void_p(), c_void_p()
    patch = open("right.patch", "rb").read()
    assert not library.patchvet_engine_new(b'{{"one_shot": true}}', byref(engine))
    request, size = b'{{"base": "WORKTREE"}}', c_size_t(len(patch))
    assert not library.patchvet_verify(engine, request, patch, size, None, byref(out))
    verdict = json.loads(library.patchvet_buffer_data(out))
    assert (verdict["outcome"], verdict["evidence"]) == ("ACCEPTED", "PROVEN"), verdict
    library.patchvet_buffer_free(out)
    library.patchvet_engine_free(engine)
    return library
"""
GRPC = """
def other():
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
    import concurrent.futures, grpc
    from google.protobuf.wrappers_pb2 import StringValue as Text
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
    methods = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        echo = channel.unary_unary("/test/Echo", Text.SerializeToString, Text.FromString)
        assert echo(Text(value="hello"), timeout=30).value == "hello"
    server.stop(None).wait()
"""
ORDERS = pytest.mark.parametrize(
    "order",
    ["other(); verify(); other()", "verify(os.RTLD_GLOBAL); other(); verify()"],
    ids=["loaded last", "loaded first"],
)


def host(script, python=sys.executable):
    folder = ROOT / "examples/search"
    result = subprocess.run(
        [python, "-c", HOST + script], cwd=folder, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def private_copies(engine):
    needed = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    if "libasan" in needed:
        pytest.skip("a sanitized build uses the system's protobuf")
    if "libprotobuf" in needed:
        where = [ROOT / "packaging/private-copies", "--where"]
        folder = subprocess.run(where, capture_output=True, text=True).stdout.strip()
        assert not os.path.isdir(folder), "the private copies are built, but were not linked"
        pytest.skip("the library uses the system's protobuf; run packaging/private-copies")


def test_no_symbol_of_protobuf_or_abseil_goes_in_or_out(private_copies):
    symbols = subprocess.check_output(["nm", "--dynamic", "--demangle", LIBRARY], text=True)
    assert "patchvet_verify" in symbols
    found = re.findall(r".* (?:google::protobuf::|absl::|Absl).*", symbols)
    # GCC refers weakly to an initializer for each extern thread_local. No abseil defines one.
    assert [line for line in found if " w TLS init function " not in line] == []
    assert "libabsl" not in subprocess.check_output(["readelf", "-d", LIBRARY], text=True)


@ORDERS
def test_beside_a_protobuf_that_has_the_same_messages(private_copies, tmp_path, order):
    # One shared protobuf would end the process at the second patchvet/v1/run.proto.
    other = tmp_path / "other.so"
    messages = ROOT / "build/include/patchvet/v1/libpatchvet_v1.a"
    link = ["c++", "-shared", "-Wl,--whole-archive", messages, "-Wl,--no-whole-archive"]
    subprocess.run([*link, "-lprotobuf", "-o", other], check=True)
    host(f"other = lambda: ctypes.CDLL({str(other)!r}, os.RTLD_GLOBAL)\n{order}")


@ORDERS
def test_beside_grpcio(engine, order):
    if not (TOOLS / "hosts/installed").exists():
        pytest.skip("grpcio is missing; run scripts/install-test-tools")
    path = f"sys.path.insert(0, {str(TOOLS / 'hosts')!r})"
    host(path + GRPC + order, TOOLS / "python/venv/bin/python")


def test_after_dlclose(engine):
    host("for _ in range(2): _ctypes.dlclose(verify()._handle)")


def test_in_a_host_that_ignores_sigchld(engine):
    ignored = "int(open('/proc/self/status').read().split('SigIgn:')[1].split()[0], 16)"
    host(
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN); verify()\n"
        f"assert {ignored} >> (signal.SIGCHLD - 1) & 1"
    )
