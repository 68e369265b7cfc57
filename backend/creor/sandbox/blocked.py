"""Guesses from a command's output whether the sandbox stopped it. The kernel does not say."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from creor.util.links import real

_NO_NETWORK = re.compile(
    r"Could not resolve (host|proxy)|Temporary failure in name resolution|Network is unreachable"
    r"|Name or service not known|nodename nor servname|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
    r"|dns error|unable to resolve host|UnknownHostException|dial (tcp|udp).*lookup",
    re.IGNORECASE,
)
_REFUSED = re.compile(
    r"Connection refused|ECONNREFUSED|(Couldn't|Could not) connect", re.IGNORECASE
)
_READ_ONLY = re.compile(
    r"Read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|Operation not permitted",
    re.IGNORECASE,
)
_NEEDS_THE_USER = re.compile(
    r"Permission denied \(publickey|Host key verification failed|your authentication agent"
    r"|connect to the docker|docker\.sock|Unable to locate credentials|could not read Username"
    r"|gpg failed to sign|Couldn't load public key|no new privileges|Failed to connect to bus",
    re.IGNORECASE,
)
_PATH = re.compile(
    r"""['"`\u2018]([^'"`\u2018\u2019\n]+)['"`\u2019]"""
    r"""|((?<!\S)[^\s'"]+(?=: (?:read-only|device|operation)))"""
    r"""|((?<!\S)/[^\s:'"]+)""",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(r"^(error|fatal|warning): ", re.MULTILINE)
_GIT_ON_HIDDEN = re.compile(r"^error: (.+): (?:unsupported file type|can only add regular)", re.M)
_MAX_PATHS = 5
_LINE_CHARS = 2_000


def lacked_network(output: str, command: str) -> bool:
    if _NO_NETWORK.search(output):
        return True
    numbers = set(re.findall(r"\d+", f"{output} {command}")) if _REFUSED.search(output) else set()
    with suppress(psutil.Error):  # a server that runs outside the sandbox, such as a database
        for each in psutil.net_connections("tcp") if numbers else ():
            if each.status == psutil.CONN_LISTEN and each.laddr and str(each.laddr.port) in numbers:
                return True
    return False


def complains(output: str) -> bool:
    """git can fail to write a file, say so, and exit with 0."""
    return bool(_COMPLAINT.search(output))


def files_that_stopped_git(output: str) -> list[str]:
    """From the repository's root. A hidden file is a device there, which git cannot store."""
    return list(dict.fromkeys(_GIT_ON_HIDDEN.findall(output)))[:_MAX_PATHS]


def lacked_credentials(output: str) -> bool:
    return bool(_NEEDS_THE_USER.search(output))


def unwritten_paths(output: str, workdir: Path) -> list[Path]:
    lines = (line[:_LINE_CHARS] for line in output.split("\n") if _READ_ONLY.search(line))
    names = ("".join(groups) for line in lines for groups in _PATH.findall(line))
    found = dict.fromkeys(real(workdir / name) for name in names)
    return list(found)[: 4 * _MAX_PATHS]
