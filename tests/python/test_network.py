"""Real clients in the sandbox, and servers that these tests start on loopback."""

import functools
import http.server
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile

import pytest

from projects import Project, command_line, git

# Only 127.0.0.1 is the sandbox's own, so clients reach this one through the proxy.
HOST = "127.0.0.2"


class Files(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass


def publish(folder):
    (folder / "hello").write_text("from the host")
    with zipfile.ZipFile(folder / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "from the host")
        wheel.writestr(
            "tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n"
        )
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    (folder / "package.json").write_text('{"name": "tiny", "version": "1.0.0"}')
    with tarfile.open(folder / "tiny.tgz", "w:gz") as package:
        for name in ("package.json", "hello"):
            package.add(folder / name, f"package/{name}")
    git(Project(folder / "tiny", {"hello": "from the host"}), "update-server-info")


@pytest.fixture(scope="module")
def site(tmp_path_factory, engine):
    """The ports of one folder by scheme, and a file with the certificate and its key."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("site")
    publish(folder)
    pem = tmp_path_factory.mktemp("authority") / "own.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -"
    # Through any proxy, npm checks the certificate of an address against the name localhost.
    names = ["-subj", "/CN=Test", "-addext", f"subjectAltName=IP:{HOST},DNS:localhost"]
    pem.write_bytes(subprocess.run(request.split() + names, check=True, capture_output=True).stdout)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    handler = functools.partial(Files, directory=folder)
    servers = {s: http.server.ThreadingHTTPServer((HOST, 0), handler) for s in ("http", "https")}
    servers["https"].socket = context.wrap_socket(servers["https"].socket, server_side=True)
    for server in servers.values():
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield {scheme: server.server_port for scheme, server in servers.items()}, pem
    for server in servers.values():
        server.shutdown()
        server.server_close()


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def run(folder, allowed, command, **variables):
    arguments = ["run", "--json", "--repo", folder, "--allow-host", allowed, "--", *command]
    done = command_line(*arguments, env={**os.environ, **variables})
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


PIP = f"{sys.executable} -m pip install -q --no-index --disable-pip-version-check --retries 0"
NPM = "npm install --silent --no-audit --no-update-notifier --fetch-retries 0"
GET = """\
class Get {
  public static void main(String[] url) throws Exception {
    new java.net.URL(url[0]).openStream().transferTo(System.out);
    System.out.flush();
  }
}
"""
CLIENTS = {
    "curl": "curl -fsS {url}/hello",
    "git": "git clone -q {url}/tiny/.git && cat tiny/hello",
    "pip": PIP + " --trusted-host {plain} -f {url}/ --target got tiny && cat got/tiny.py",
    "java": "java -XX:TieredStopAtLevel=1 -Dhttp.nonProxyHosts= Get.java {url}/hello",
    "npm": NPM + " --registry {url} {url}/tiny.tgz && cat node_modules/tiny/hello",
}


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_client_reaches_a_listed_host(site, tmp_path, client, scheme):
    need({"java": "javac"}.get(client, client))
    (tmp_path / "Get.java").write_text(GET)
    ports, pem = site
    address = f"{HOST}:{ports[scheme]}"
    script = CLIENTS[client].format(url=f"{scheme}://{address}", plain=f"{HOST}:{ports['http']}")
    result = run(tmp_path, address, ["sh", "-c", script], SSL_CERT_FILE=str(pem))
    assert result["stdout"] == "from the host", result
    assert [row["address"] for row in result["connections"]] == [address]
    assert [row for row in result["violations"] if row["rule"] == "connection"] == []


def test_another_port_is_denied_and_reported(site, tmp_path):
    need("curl")
    ports, _ = site
    other = f"{HOST}:{ports['http']}"
    result = run(tmp_path, f"{HOST}:{ports['https']}", ["curl", "-s", f"http://{other}/hello"])
    assert "not in allow_hosts" in result["stdout"]
    assert ("connection", other) in [(row["rule"], row["subject"]) for row in result["violations"]]
    assert result["connections"] == []


def test_only_the_hosts_authorities_are_trusted_and_their_keys_stay_out(site, tmp_path):
    need("curl")
    ports, pem = site
    address = f"{HOST}:{ports['https']}"
    cannot_verify = 60
    assert run(tmp_path, address, ["curl", f"https://{address}"])["exit_code"] == cannot_verify
    count = 'for what in CERTIFICATE KEY; do grep -c "BEGIN.*$what" "$SSL_CERT_FILE"; done'
    result = run(tmp_path, address, ["sh", "-c", count], PIP_CERT=str(pem))
    certificates, keys = map(int, result["stdout"].split())
    assert certificates > 0
    assert keys == 0


def test_a_listed_port_of_localhost_needs_no_proxy_support(engine, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        send = f"import socket; socket.create_connection(('localhost', {port})).sendall(b'hello')"
        assert run(tmp_path, f"localhost:{port}", [sys.executable, "-c", send])["exit_code"] == 0
        server.settimeout(30)
        with server.accept()[0] as connection:
            assert connection.recv(100) == b"hello"
