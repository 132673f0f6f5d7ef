"""Makes the environment of a conda `environment.yml`."""

from __future__ import annotations

import io
import os
import platform
import re
import shutil
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from patchvet_installer import run

_MICROMAMBA = "micromamba-2.9.0-0.tar.bz2"


def _micromamba(channels: str) -> str:
    own = shutil.which("micromamba")
    if own:
        return own
    machine = platform.machine().replace("x86_64", "64")
    url = f"{channels}/conda-forge/linux-{machine}/{_MICROMAMBA}"
    try:
        with urllib.request.urlopen(url) as reply:
            archive = io.BytesIO(reply.read())
    except OSError as error:
        sys.exit(f"cannot download {url}: {error}")
    program = Path.home() / "micromamba"
    with tarfile.open(fileobj=archive) as files:
        program.write_bytes((files.extractfile("bin/micromamba") or io.BytesIO()).read())
    program.chmod(0o755)
    return str(program)


def make_environment(file: Path, folder: Path) -> Path:
    """Returns its interpreter."""
    channels = os.environ.get("CONDA_CHANNEL_ALIAS", "https://conda.anaconda.org").rstrip("/")
    # Anaconda's own channel has another host, and terms that the user may not have accepted.
    text = re.sub(r"\b(no)?defaults\b", "conda-forge", file.read_text(encoding="utf-8-sig"))
    # Beside the original, since its paths for pip start there.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yml", dir=file.parent) as copy:
        copy.write(text)
        copy.flush()
        create = [_micromamba(channels), "create", "--quiet", "--yes", "--always-copy"]
        create += ["--root-prefix", str(Path.home() / "mamba"), "--channel-alias", channels]
        create += ["--channel", "conda-forge", "--prefix", str(folder)]
        if not run(*create, "--file", copy.name, "python"):
            sys.exit(f"micromamba cannot make the environment of {file}")
    return folder / "bin/python"
