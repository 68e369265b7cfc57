"""What a sandbox needs to know of this machine: caches, sockets and git's folders."""

import os
import re
from contextlib import suppress
from pathlib import Path

from creor.util.links import real
from creor.util.repository import repository_top

_CACHES = (
    ".cache", ".npm", ".yarn/berry", ".bun/install/cache", ".local/share/pnpm/store",
    ".local/state/pnpm", ".cargo", "go/pkg", ".m2/repository", ".gradle", ".nuget/packages",
    "Library/Caches",
)  # fmt: skip
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "CARGO_HOME", "GOMODCACHE", "npm_config_cache")
_MADE_IF_MISSING = (".cache", ".npm")  # a command could not: the home folder is read-only
_CREDENTIAL_VARIABLE = re.compile(
    r"SSH_(AUTH_SOCK|AGENT_PID)|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|NVIM|GIT_ASKPASS"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|(SESSION|SECURITY)_TOKEN|CONTAINER_.*|BEARER_.*)"
    r"|(AZURE|ARM)_.*(SECRET|PASSWORD|KEY|TOKEN)|(GOOGLE|CLOUDSDK)_.*(CREDENTIALS|TOKEN)"
    r"|(GH|GITHUB|GITLAB|VAULT|CLOUDFLARE_API|DIGITALOCEAN(_ACCESS)?)_TOKEN"
)


def without_credentials(environment: dict[str, str]) -> dict[str, str]:
    return {n: value for n, value in environment.items() if not _CREDENTIAL_VARIABLE.fullmatch(n)}


def package_caches() -> list[Path]:
    """None lies inside another."""
    for name in _MADE_IF_MISSING:
        with suppress(OSError):
            (Path.home() / name).mkdir(exist_ok=True)
    named = [Path.home() / name for name in _CACHES]
    named += [Path(os.environ[name]) for name in _CACHE_VARIABLES if os.getenv(name)]
    found = {real(path) for path in named if os.access(path, os.W_OK)}
    found = {path for path in found if path.is_dir() and not Path.home().is_relative_to(path)}
    return sorted(path for path in found if not found.intersection(path.parents))


def unix_sockets() -> set[Path]:
    """A read-only mount does not stop a connection, so each one has to be covered."""
    table = Path("/proc/net/unix").read_text(errors="surrogateescape")
    names = {fields[7] for line in table.split("\n") if len(fields := line.split(None, 7)) == 8}
    # These may belong to another network namespace, which the table leaves out.
    names |= {os.getenv(n, "").removeprefix("unix://") for n in ("SSH_AUTH_SOCK", "DOCKER_HOST")}
    found = set()
    for name in filter(os.path.isabs, names):
        with suppress(OSError):
            if Path(name).is_socket():
                found.add(real(name))
    return found


def git_folder_outside(root: Path) -> Path | None:
    """Where commits go when the workspace is part of a repository, a worktree or a submodule."""
    if not ((top := repository_top(root)) and (entry := top / ".git").exists()):
        return None
    folder = entry.resolve()
    with suppress(OSError, ValueError):
        if entry.is_file():
            folder = _pointed_to(entry)
            if (folder / "commondir").exists():
                folder = _pointed_to(folder / "commondir")
        # The project could point anywhere, so only what really is a repository counts.
        is_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
        if is_repository and ".git" in folder.parts and not folder.is_relative_to(root):
            return folder
    return None


def _pointed_to(file: Path) -> Path:
    text = os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()
    return (file.parent / text).resolve()
