"""Finds what a sandbox must open or hide: caches, credentials and sockets."""

import os
import re
from contextlib import suppress
from pathlib import Path

from creor.util.links import real_path

# These are relative to the user's home folder.
_CACHES = (
    ".cache", ".npm", ".yarn/berry", ".bun/install/cache", ".local/share/pnpm/store",
    ".local/state/pnpm", ".cargo", "go/pkg", ".m2/repository", ".gradle", ".nuget/packages",
    "Library/Caches",
)  # fmt: skip
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "CARGO_HOME", "GOMODCACHE", "npm_config_cache")
# A command could not create these itself, because the home folder is read-only in the sandbox.
_CREATED_IF_MISSING = (".cache", ".npm")
_CREDENTIAL_VARIABLE = re.compile(
    r"SSH_(AUTH_SOCK|AGENT_PID)|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|NVIM|GIT_ASKPASS"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|(SESSION|SECURITY)_TOKEN|CONTAINER_.*|BEARER_.*)"
    r"|(AZURE|ARM)_.*(SECRET|PASSWORD|KEY|TOKEN)|(GOOGLE|CLOUDSDK)_.*(CREDENTIALS|TOKEN)"
    r"|(GH|GITHUB|GITLAB|VAULT|CLOUDFLARE_API|DIGITALOCEAN(_ACCESS)?)_TOKEN"
)


def without_credentials(environment: dict[str, str]) -> dict[str, str]:
    """Drop the variables that hold a credential or lead to a program that acts for the user."""
    return {
        name: value
        for name, value in environment.items()
        if not _CREDENTIAL_VARIABLE.fullmatch(name)
    }


def package_caches() -> list[Path]:
    """Return the writable caches of package managers. None of them lies inside another."""
    home = Path.home()
    for name in _CREATED_IF_MISSING:
        with suppress(OSError):
            (home / name).mkdir(exist_ok=True)
    candidates = [home / name for name in _CACHES]
    candidates += [Path(os.environ[name]) for name in _CACHE_VARIABLES if os.getenv(name)]
    writable = {real_path(path) for path in candidates if os.access(path, os.W_OK)}
    caches = {path for path in writable if path.is_dir() and not home.is_relative_to(path)}
    return sorted(path for path in caches if caches.isdisjoint(path.parents))


def unix_sockets() -> set[Path]:
    """Return every Unix socket file. Each must be covered, as read-only ones accept connections."""
    table = Path("/proc/net/unix").read_text(errors="surrogateescape")
    names = set()
    for line in table.split("\n"):
        columns = line.split(None, 7)
        if len(columns) == 8:  # The eighth column is the path, which not every socket has.
            names.add(columns[7])
    # These may belong to another network namespace, which the table leaves out.
    for variable in ("SSH_AUTH_SOCK", "DOCKER_HOST"):
        names.add(os.getenv(variable, "").removeprefix("unix://"))

    sockets = set()
    for name in names:
        with suppress(OSError):
            if os.path.isabs(name) and Path(name).is_socket():
                sockets.add(real_path(name))
    return sockets
