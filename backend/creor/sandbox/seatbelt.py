"""The sandbox on macOS, which describes each command's limits in a Seatbelt profile.

Among the rules that name the same operation, the last one that matches decides, so the rules for
deeper paths come later. But a rule for one operation, such as `file-read-data`, beats even a later
one for a wildcard, such as `file-read*`. The rules for paths therefore all name the same two.
"""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from creor.sandbox import machine
from creor.sandbox.confinement import Confinement, PathAccess
from creor.sandbox.scratch import SHORT_FOLDER_PREFIX
from creor.sandbox.spawning import Launch
from creor.util.links import real_path

PROGRAM = "/usr/bin/sandbox-exec"
_MKTEMP_SCRIPT = Path(__file__).with_name("macos_mktemp.sh")
# Loopback is open, because Creor's proxy and the commands' own servers listen there. The last rule
# hides the temporary folders of all sessions, and a later one opens this session's own.
_BASE_RULES = f"""\
(version 1)
(allow default)
(deny file-write* network* signal appleevent-send lsopen job-creation)
(allow signal (target same-sandbox))
(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow network-bind network-inbound network-outbound (subpath (param "TEMPORARY")))
(deny file-read-data (regex #"^/private/tmp/{SHORT_FOLDER_PREFIX}[0-9]+-"))"""
_NETWORK_RULES = """\
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))"""
_PATH_RULES = {
    "writable": "(allow file-read-data file-write* {filter})",
    "read-only": "(allow file-read-data {filter}) (deny file-write* {filter})",
    "hidden": "(deny file-read-data file-write* {filter})",
}
# Java would reach the proxy at ::ffff:127.0.0.1, which Seatbelt does not count as localhost.
_JAVA_IPV4_OPTION = "-Djava.net.preferIPv4Stack=true"


class Seatbelt:
    """One session's sandbox. Commands get the folder `temporary` as their TMPDIR."""

    def __init__(self, temporary: Path) -> None:
        self._temporary = real_path(temporary)  # Seatbelt sees paths with their links resolved.
        self._own_programs = self._temporary / ".creor-bin"
        self._own_programs.mkdir(exist_ok=True)
        mktemp = self._own_programs / "mktemp"
        shutil.copyfile(_MKTEMP_SCRIPT, mktemp)
        mktemp.chmod(0o755)

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        rules = [_BASE_RULES]
        if confinement.network:
            rules.append(_NETWORK_RULES)

        own_paths: dict[Path, PathAccess] = {
            self._temporary: "writable",
            self._own_programs: "read-only",
        }
        # Paths are passed as parameters, so that no file name can end a rule and start another.
        parameters = [f"-DTEMPORARY={self._temporary}"]
        for index, (path, reach) in enumerate(sorted((confinement.paths | own_paths).items())):
            parameters.append(f"-DP{index}={path}")
            rules.append(_PATH_RULES[reach].format(filter=f'(subpath (param "P{index}"))'))
        # Creor itself writes in the temporary folder, so no command may swap that for a link.
        for index, folder in enumerate([self._temporary, *confinement.pinned()]):
            parameters.append(f"-DF{index}={folder}")
            rules.append(f'(deny file-write-unlink (literal (param "F{index}")))')

        return replace(
            launch,
            argv=[PROGRAM, "-p", "\n".join(rules), *parameters, "--", *launch.argv],
            environment=self._environment(launch.environment, has_network=confinement.network),
        )

    def close(self) -> None:
        """Do nothing, because Seatbelt keeps no state between commands."""

    def _environment(self, original: dict[str, str], *, has_network: bool) -> dict[str, str]:
        environment = machine.without_credentials(original)
        environment["TMPDIR"] = str(self._temporary)
        environment["TMPPREFIX"] = str(self._temporary / "zsh")  # zsh ignores TMPDIR.

        # Creor's mktemp takes the place of the system's, but not of one that the user installed.
        folders = environment.get("PATH", os.defpath).split(os.pathsep)
        if "/usr/bin" in folders:
            folders.insert(folders.index("/usr/bin"), str(self._own_programs))
        environment["PATH"] = os.pathsep.join(folders)

        if not has_network:
            java_options = environment.get("JAVA_TOOL_OPTIONS", "")
            environment["JAVA_TOOL_OPTIONS"] = f"{_JAVA_IPV4_OPTION} {java_options}".strip()
        return environment
