"""Says how to get a working sandbox on this Linux machine.

The advice is Markdown that also reads well as plain text. A command is an indented last line.
"""

import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from creor.util.links import real_path

_OLDEST_BUBBLEWRAP = (0, 5)  # Hiding a folder needs the option `--perms`.
_INSTALL_COMMANDS = {
    "apt-get": "sudo apt-get update && sudo apt-get install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
}
_NAMESPACE_ERROR = re.compile(
    r"namespace|[ug]id map|RTM_NEW|not permitted|Permission denied", re.IGNORECASE
)
_CONTAINER_MARKERS = (".dockerenv", "run/.containerenv")
_CONTAINER_OPTIONS = (
    "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined"
)
# Each of these kernel settings turns user namespaces off at 0, and on at the value given here.
_NAMESPACE_SETTINGS = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
_THEN_RESTART = "run this in a terminal and restart Creor:"


def for_missing_packages(packages: list[str]) -> str:
    need = f"The sandbox needs {' and '.join(packages)}."
    for manager, command in _INSTALL_COMMANDS.items():
        if shutil.which(manager):
            return _with_command(f"{need} To fix that, {_THEN_RESTART}", command, *packages)
    return f"{need} Use your system's package manager, and then restart Creor."


def for_failure(bwrap: str, error: str, *, system_root: Path = Path("/")) -> str:
    """Return what to do about an error of bubblewrap's, judging by the system's own files."""
    version = _version_of(bwrap)
    if version and version < _OLDEST_BUBBLEWRAP:
        return (
            f"This is version {version[0]}.{version[1]}, and Creor needs 0.5 or later. "
            "Put a newer `bwrap` first on your PATH, such as conda-forge's, and restart Creor."
        )
    if not _NAMESPACE_ERROR.search(error):
        return "Install bubblewrap again, and check the result with `creor doctor`."
    if any((system_root / marker).exists() for marker in _CONTAINER_MARKERS):
        return f"This container withholds user namespaces. Start it with `{_CONTAINER_OPTIONS}`."
    for name, value in _NAMESPACE_SETTINGS.items():
        if _kernel_setting(name, system_root) == "0":
            text = f"This system has user namespaces turned off. To turn them on, {_THEN_RESTART}"
            save = f"echo {name}={value} | sudo tee -a /etc/sysctl.d/60-user-namespaces.conf"
            return _with_command(text, save, "&& sudo sysctl --system")
    if _kernel_setting("kernel.apparmor_restrict_unprivileged_userns", system_root) == "1":
        text = f"AppArmor withholds user namespaces. To allow them for bubblewrap, {_THEN_RESTART}"
        return _with_command(text, _apparmor_command(bwrap))
    return (
        "It needs user namespaces, which this system withholds. If Creor runs inside another "
        "sandbox, such as a Flatpak, start it outside. Otherwise ask your administrator for them."
    )


def _apparmor_command(bwrap: str) -> str:
    profile = [
        "abi <abi/4.0>,",
        f'profile bwrap "{real_path(bwrap)}" flags=(unconfined) {{',
        "  userns,",
        "}",
    ]
    file = "/etc/apparmor.d/bwrap"
    write = f"printf '%s\\n' {shlex.join(profile)} | sudo tee {file}"
    return f"{write} && sudo apparmor_parser -r {file}"


def _with_command(text: str, *words: str) -> str:
    return f"{text}\n\n    {' '.join(words)}"


def _kernel_setting(name: str, system_root: Path) -> str | None:
    with suppress(OSError):
        return (system_root / "proc/sys" / name.replace(".", "/")).read_text().strip()
    return None


def _version_of(bwrap: str) -> tuple[int, int] | None:
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output([bwrap, "--version"], stdin=subprocess.DEVNULL, timeout=5)
        if found := re.search(rb"(\d+)\.(\d+)", output):
            return int(found[1]), int(found[2])
    return None
