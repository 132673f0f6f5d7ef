"""A real Gitea on loopback, which reaches nothing else."""

import base64
import getpass
import http.client
import json
import os
import shutil
import socket
import subprocess

import pytest

from projects import ROOT, eventually

PASSWORD = "made-up-password"
SETTINGS = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[api]
MAX_RESPONSE_ITEMS = 2
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
REPO_INDEXER_ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


def find_gitea():
    if found := shutil.which("gitea"):
        return found
    installed = subprocess.run(
        [ROOT / "scripts/install-conda-tools"], capture_output=True, text=True
    )
    if found := shutil.which("gitea", path=installed.stdout.strip()):
        return found
    pytest.skip(
        f"NOT TESTED against a real Gitea. scripts/install-conda-tools says: {installed.stderr}"
    )


class Gitea:
    """Its first user, "owner", is an administrator."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        settings = folder / "app.ini"
        settings.write_text(SETTINGS.format(user=getpass.getuser(), folder=folder, port=self.port))
        command = [find_gitea(), "--config", settings]
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": getpass.getuser()}
        self.log = folder / "gitea.log"
        with self.log.open("w") as log:
            options = {"cwd": folder, "env": env, "stdout": log, "stderr": log}
            owner = f"--admin --username owner --email owner@example.com --password {PASSWORD}"
            for step in ("migrate", f"admin user create {owner} --must-change-password=false"):
                done = subprocess.run([*command, *step.split()], **options)
                assert done.returncode == 0, self.log.read_text()
            self.process = subprocess.Popen([*command, "web"], **options)

    def await_start(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            try:
                return self.call("GET", "/version")
            except ConnectionError:
                return False

        eventually(answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def call(self, method, path, user="owner", **fields):
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            body = None if method == "GET" else json.dumps(fields)
            connection.request(method, f"/api/v1{path}", body, headers)
            response = connection.getresponse()
            body = response.read()
        finally:
            connection.close()
        assert response.status < 300, (response.status, body)
        return json.loads(body or "null")

    def add_user(self, name):
        details = {"email": f"{name}@example.com", "must_change_password": False}
        self.call("POST", "/admin/users", username=name, password=PASSWORD, **details)

    def token(self, user, *scopes):
        made = self.call("POST", f"/users/{user}/tokens", user, name="patchvet", scopes=scopes)
        return made["sha1"]

    def push_url(self, project, user="owner"):
        return f"http://{user}:{PASSWORD}@127.0.0.1:{self.port}/{project}.git"
