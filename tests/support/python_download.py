"""Stands in for the site from which uv downloads Python. It serves conda-forge's build."""

import hashlib
import json
import platform
import subprocess
import tarfile
from pathlib import Path

from support.programs import need

_NOT_NEEDED = {"__pycache__", "share", "conda-meta", "site-packages", "idlelib"}


def pack_python(archive):
    """Write Python 3.13 to an archive with the layout that uv expects."""
    prefix = Path(need("python3.13")).resolve().parents[1]

    def only_needed(member):
        return member if _NOT_NEEDED.isdisjoint(Path(member.name).parts) else None

    with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
        tar.add(prefix, "python", filter=only_needed)


def offer_python(archive, listing, *, sha256=None):
    """List the archive as uv's only download, and return the variable that tells uv so."""
    version = subprocess.check_output([need("python3.13"), "--version"], text=True).split()[1]
    major, minor, patch = map(int, version.split("."))
    download = {
        "name": "cpython",
        "arch": {"family": platform.machine(), "variant": None},
        "os": "linux",
        "libc": "gnu",
        "major": major,
        "minor": minor,
        "patch": patch,
        "url": archive.as_uri(),
        "sha256": sha256 or hashlib.sha256(archive.read_bytes()).hexdigest(),
    }
    listing.write_text(json.dumps({f"cpython-{version}": download}))
    return {"UV_PYTHON_DOWNLOADS_JSON_URL": str(listing)}
