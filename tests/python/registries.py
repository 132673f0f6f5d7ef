"""Tiny packages for each ecosystem, served on loopback as their registries would serve them."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def go_hash(files):
    lines = (
        f"{hashlib.sha256(files[name].encode()).hexdigest()}  {name}\n" for name in sorted(files)
    )
    return "h1:" + base64.b64encode(hashlib.sha256("".join(lines).encode()).digest()).decode()


# A build backend that needs no download. `pip install .` copies the package `shop`.
BACKEND = """\
import glob, os, zipfile

def write(folder, files):
    info = "shop-1.dist-info/"
    files[info + "METADATA"] = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n"
    files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "RECORD"] = "".join(name + ",,\\n" for name in files)
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "shop-1-py3-none-any.whl"

def build_wheel(folder, *_, **__):
    files = {path[4:]: open(path).read() for path in glob.glob("lib/shop/*.py")}
    return write(folder, {**files, "shop/_built.py": "BUILT = True"})

def build_editable(folder, *_, **__):
    return write(folder, {"shop.pth": os.path.abspath("lib")})
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


class Registry:
    def __init__(self, address="127.0.0.1"):
        self.pages, self.requests = {}, []
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.requests.append(self.path)
                body = registry.pages.get(self.path)
                self.send_response(404 if body is None else 200)
                body = body.encode() if isinstance(body, str) else body or b""
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(body if self.command == "GET" else b"")

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer((address, 0), Handler)
        self.host = f"{address}:{self.server.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add_wheel(self, name, version, files, scripts=""):
        info = f"{name}-{version}.dist-info"
        files = {
            **files,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
        path = f"/{name}-{version}-py3-none-any.whl"
        self.pages[path] = zipped(files)
        index = f"/simple/{name}/"
        self.pages[index] = self.pages.get(index, "") + f'<a href="{path}">{path[1:]}</a>'

    def add_pytest(self, folder=None):
        """It leads to the pytest in `folder`, or else to the one that runs these tests."""
        files = {"pytest.pth": folder or str(Path(pytest.__file__).parents[1]), "pytest/README": ""}
        self.add_wheel("pytest", "9", files, "pytest = pytest:console_main")

    def add_conda_packages(self, contents, version="1"):
        """To conda-forge. A text that starts with "->" is a link."""
        records = {}
        for name, files in contents.items():
            record = {
                "name": name,
                "version": version,
                "build": "0",
                "build_number": 0,
                "depends": [],
            }
            files = {**files, "info/index.json": json.dumps(record), "info/files": "\n".join(files)}
            buffer = io.BytesIO()
            with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
                for path, text in files.items():
                    entry = tarfile.TarInfo(path)
                    if text.startswith("->"):
                        entry.type, entry.linkname = tarfile.SYMTYPE, text[2:]
                    else:
                        entry.size, entry.mode = len(text), 0o755
                    archive.addfile(entry, io.BytesIO(text.encode()))
            self.pages[f"/conda-forge/noarch/{name}-{version}-0.tar.bz2"] = buffer.getvalue()
            digest = hashlib.sha256(buffer.getvalue()).hexdigest()
            records[f"{name}-{version}-0.tar.bz2"] = {
                **record,
                "sha256": digest,
                "size": buffer.tell(),
            }
        self.pages["/conda-forge/noarch/repodata.json"] = json.dumps({"packages": records})

    def add_npm_package(self, name, files, **manifest):
        manifest = {"name": name, "version": "1.0.0", **manifest}
        files = {**files, "package.json": json.dumps(manifest)}
        self.pages[f"/{name}.tgz"] = tarred(
            {f"package/{path}": text for path, text in files.items()}
        )
        release = {**manifest, "dist": {"tarball": f"{self.url}/{name}.tgz"}}
        self.pages[f"/{name}"] = json.dumps(
            {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        )

    def add_go_module(self, name, source):
        """Returns its lines of go.sum."""
        manifest = f"module {name}\n"
        files = {f"{name}@v1.0.0/go.mod": manifest, f"{name}@v1.0.0/a.go": source}
        self.pages[f"/{name}/@v/v1.0.0.info"] = '{"Version": "v1.0.0"}'
        self.pages[f"/{name}/@v/v1.0.0.mod"] = manifest
        self.pages[f"/{name}/@v/v1.0.0.zip"] = zipped(files)
        of_manifest = go_hash({"go.mod": manifest})
        return f"{name} v1.0.0 {go_hash(files)}\n{name} v1.0.0/go.mod {of_manifest}\n"

    def add_crate(self, name, source):
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
        crate = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": source})
        self.pages["/config.json"] = json.dumps({"dl": self.url})
        self.pages[f"/{name}/1.0.0/download"] = crate
        checksum = hashlib.sha256(crate).hexdigest()
        self.pages[f"/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(
            {"name": name, "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}}
        )

    def add_pom(self, name):
        """Returns its coordinates."""
        place = f"<groupId>example</groupId><artifactId>{name}</artifactId><version>1</version>"
        self.pages[f"/example/{name}/1/{name}-1.pom"] = (
            f"<project><modelVersion>4.0.0</modelVersion>{place}<packaging>pom</packaging></project>"
        )
        return place
