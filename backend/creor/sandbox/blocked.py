"""Guesses from a command's output whether the sandbox stopped it. The kernel does not say."""

import re
from pathlib import Path

from creor.sandbox.network.listeners import ports_on_this_machine
from creor.util.links import real_path

_NO_NETWORK = re.compile(
    r"Could not resolve (host|proxy)|Temporary failure in name resolution|Network is unreachable"
    r"|Name or service not known|nodename nor servname|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
    r"|dns error|unable to resolve host|UnknownHostException|dial (tcp|udp).*lookup",
    re.IGNORECASE,
)
_CONNECTION_REFUSED = re.compile(
    r"Connection refused|ECONNREFUSED|(Couldn't|Could not|Can't) connect", re.IGNORECASE
)
_READ_ONLY = re.compile(
    r"Read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|Operation not permitted",
    re.IGNORECASE,
)
_NO_CREDENTIALS = re.compile(
    r"Permission denied \(publickey|Host key verification failed|your authentication agent"
    r"|connect to the docker|docker\.sock|Unable to locate credentials|could not read Username"
    r"|gpg failed to sign|Couldn't load public key|no new privileges|Failed to connect to bus",
    re.IGNORECASE,
)
# A path in an error message is in quotes, or comes before the cause, or is absolute.
_PATH = re.compile(
    r"""['"`\u2018]([^'"`\u2018\u2019\n]+)['"`\u2019]"""
    r"""|((?<!\S)[^\s'"]+(?=: (?:read-only|device|operation)))"""
    r"""|((?<!\S)/[^\s:'"]+)""",
    re.IGNORECASE,
)
_MISSING = re.compile(r"No such file|ENOENT|Directory nonexistent")
_PATH_IN_TMP = re.compile(r"""(?<![\w/])/tmp/[^\s:'"`\u2019]{1,200}""")
_ERROR_LINE = re.compile(r"^(error|fatal|warning): ", re.MULTILINE)
_GIT_CANNOT_ADD = re.compile(
    r"^error: (.+): (?:unsupported file type|can only add regular)", re.MULTILINE
)
_GIT_CANNOT_WRITE = re.compile(
    r"(?:unable to (?:unlink old|unlink|create file|create symlink|rmdir)"
    r"|cannot create directory at)"
    r" '?(.{1,4096}?)'?: (?:Read-only file system|(?:Device or r|R)esource busy|Operation not perm)"
)
_MAX_GIT_FILES = 5
_MAX_UNWRITTEN_PATHS = 20
_MAX_LINE_CHARS = 2_000


def lacked_network(output: str) -> bool:
    """Return whether a command seems to have failed because it did not use the proxy."""
    return bool(_NO_NETWORK.search(output))


def was_refused_a_connection(output: str) -> bool:
    return bool(_CONNECTION_REFUSED.search(output))


def users_ports_named_in(text: str) -> list[int]:
    """Return the numbers in a text on which the user's own programs listen."""
    numbers = set(map(int, re.findall(r"(?<![\d.])\d{2,5}(?!\d|\.\d)", text)))
    return sorted(numbers & ports_on_this_machine())


def files_that_git_could_not_write(output: str) -> list[str]:
    """Return the names, relative to the repository's root."""
    return _GIT_CANNOT_WRITE.findall(output)


def reports_error(output: str) -> bool:
    """Return whether the output reports an error. git can fail to write a file and exit with 0."""
    return bool(_ERROR_LINE.search(output))


def files_that_stopped_git(output: str) -> list[str]:
    """Return the files that git could not add, relative to the repository's root.

    In the sandbox a hidden file appears as a device, which git cannot store.
    """
    return list(dict.fromkeys(_GIT_CANNOT_ADD.findall(output)))[:_MAX_GIT_FILES]


def lacked_credentials(output: str) -> bool:
    """Return whether a command seems to have needed the user's keys, agents or privileges."""
    return bool(_NO_CREDENTIALS.search(output))


def unwritten_paths(output: str, workdir: Path) -> list[Path]:
    """Return the paths that are named in errors about failing to write."""
    paths = []
    for line in output.split("\n"):
        if not _READ_ONLY.search(line):
            continue
        for groups in _PATH.findall(line[:_MAX_LINE_CHARS]):
            name = "".join(groups)  # Only one of the groups has matched.
            paths.append(real_path(workdir / name))
    return list(dict.fromkeys(paths))[:_MAX_UNWRITTEN_PATHS]


def missing_paths_in_tmp(output: str) -> list[Path]:
    """Return the paths below /tmp that are named in errors about a missing file."""
    lines = (line for line in output.split("\n") if _MISSING.search(line))
    names = [name for line in lines for name in _PATH_IN_TMP.findall(line[:_MAX_LINE_CHARS])]
    return [Path(name) for name in dict.fromkeys(names)][:_MAX_UNWRITTEN_PATHS]
