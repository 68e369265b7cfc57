"""The sandbox on macOS, which describes each command's limits in a Seatbelt profile.

In a profile, the last rule that matches decides, so the rules for deeper paths come later.
"""

from dataclasses import replace
from pathlib import Path

from creor.sandbox import machine
from creor.sandbox.confinement import Confinement
from creor.sandbox.spawning import Launch

PROGRAM = "/usr/bin/sandbox-exec"
_BASE_RULES = """\
(version 1)
(allow default)
(deny file-write* network* signal appleevent-send lsopen job-creation)
(allow signal (target same-sandbox))
(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow network* (subpath (param "TEMPORARY")))
(allow file-write* (subpath (param "TEMPORARY")))"""
_NETWORK_RULES = """\
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))"""
_PATH_RULES = {
    "writable": "(allow file-read* file-write* {filter})",
    "read-only": "(allow file-read* {filter}) (deny file-write* {filter})",
    "hidden": "(deny file-read-data file-write* {filter})",
}


class Seatbelt:
    """One session's sandbox. Commands get the folder `temporary` as their TMPDIR."""

    def __init__(self, temporary: Path) -> None:
        self._temporary = temporary

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        rules = [_BASE_RULES]
        if confinement.network:
            rules.append(_NETWORK_RULES)

        # Paths are passed as parameters, so that no file name can end a rule and start another.
        parameters = [f"-DTEMPORARY={self._temporary}"]
        paths = confinement.paths | {self._temporary: "writable"}
        for index, (path, reach) in enumerate(sorted(paths.items())):
            parameters.append(f"-DP{index}={path}")
            rules.append(_PATH_RULES[reach].format(filter=f'(subpath (param "P{index}"))'))
        for index, folder in enumerate(confinement.pinned()):
            parameters.append(f"-DF{index}={folder}")
            rules.append(f'(deny file-write-unlink (literal (param "F{index}")))')

        environment = machine.without_credentials(launch.environment)
        return replace(
            launch,
            argv=[PROGRAM, "-p", "\n".join(rules), *parameters, "--", *launch.argv],
            environment=environment | {"TMPDIR": str(self._temporary)},
        )

    def close(self) -> None:
        """Do nothing, because Seatbelt keeps no state between commands."""
