"""The sandbox on Linux.

An idle process, the holder, keeps one session's process and network namespaces alive. That lets a
command reach and stop a server that an earlier command started. Each command joins those namespaces
with nsenter. bwrap then gives it mounts and a user namespace of its own, which keeps it from the
holder's unrestricted view of the files.
"""

import json
import os
import re
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox import landlock, machine
from creor.sandbox.bubblewrap_mounts import Argument, covered_paths, mount_arguments
from creor.sandbox.cache_layers import Overlay
from creor.sandbox.confinement import PRIVATE_COPIES_FOLDER, Confinement
from creor.sandbox.namespaces import Namespaces
from creor.sandbox.spawning import Launch

_NSENTER_OPTIONS = {"user": "--user", "pid": "--pid", "mnt": "--mount", "net": "--net"}
# As process 1, the holder inherits orphans, and ignoring SIGCHLD reaps them. It prints an empty
# line once it is ready, and it exits when its input is closed.
_HOLDER_SCRIPT = "trap '' CHLD; echo; exec cat"
# uv cannot link files from its cache, which is another mount, and would warn of that each time.
_VARIABLES = {"TMPDIR": "/tmp", "UV_LINK_MODE": "copy"}
_MOUNT_FAILURE = re.compile(r"bwrap: Can't .*\n")


@dataclass(frozen=True)
class Programs:
    """The absolute paths of the programs that the sandbox needs."""

    bwrap: str
    nsenter: str
    bash: str


class Bubblewrap:
    """One session's sandbox. Its methods block, so call them from a worker thread."""

    def __init__(
        self,
        programs: Programs,
        temporary: Path,
        overlays: Sequence[Overlay] = (),
        *,
        held_open: Sequence[int] = (),
        prefix: Sequence[str] = (),
    ) -> None:
        """Start the holder. It keeps the descriptors `held_open` until its overlays are gone.

        With the `prefix` of a private view, the sandbox lies inside that view.
        """
        self._programs = programs
        self._temporary = temporary
        self._holder, self._holder_pid = _start_holder(
            programs, _prepare_overlays(overlays), held_open=held_open, prefix=prefix
        )
        self.namespaces = Namespaces(self._holder_pid)

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        if self._holder.poll() is not None:
            raise CreorError("Something ended this chat's sandbox from outside. Start a new chat.")
        own_mounts = self._mount_private_copies(confinement.private_copies)
        copied = confinement.private_copies if own_mounts is not None else {}
        mounts = mount_arguments(confinement, self._temporary, covered_already=copied)
        covered = covered_paths(mounts)
        identities = [_file_identity(path) for path in covered]

        namespaces = ["user", "pid", "mnt"]
        restrict = None
        if confinement.network:
            # The command shares the host's abstract sockets, which have no file to cover.
            restrict = landlock.scope_abstract_sockets()
        else:
            namespaces.append("net")
        nsenter, descriptors = self._nsenter_command(
            namespaces, own_mounts=own_mounts, open_in_advance=bool(restrict)
        )
        argv = [
            *nsenter,
            self._programs.bwrap, "--unshare-user", "--unshare-ipc", "--cap-drop", "ALL",
            *mounts,
            "--chdir", launch.workdir,
            "--", *launch.argv,
        ]  # fmt: skip

        def retry_if_mounts_are_stale(output: str) -> Launch | None:
            """Confine the command again if it never started because a covered path had changed."""
            if not _MOUNT_FAILURE.fullmatch(output):
                return None
            current_identities = [_file_identity(path) for path in covered]
            if None in current_identities or current_identities != identities:
                return self.confine(launch, confinement)
            return None

        return replace(
            launch,
            argv=[str(argument) for argument in argv],
            workdir=Path("/"),  # The command's own folder may exist only in the sandbox.
            environment=machine.without_credentials(launch.environment) | _VARIABLES,
            restrict=restrict,
            descriptors=descriptors,
            mend=retry_if_mounts_are_stale,
        )

    def close(self) -> None:
        assert self._holder.stdin
        self.namespaces.close()
        self._holder.stdin.close()
        # A thread does the waiting: unmounting an overlay syncs the disk, which can take seconds.
        threading.Thread(target=self._holder.wait, daemon=True).start()

    def _mount_private_copies(self, copies: dict[Path, Path]) -> int | None:
        """Return a mount namespace in which links lead to the copies, or None if there is none.

        A program that replaces a file by a rename, as git does, cannot do so to a mount. But git
        follows a link first, and so replaces the copy.
        """
        binds = []
        for file, copy in copies.items():
            link = copy.parent.with_name("link")
            with suppress(FileExistsError):
                link.symlink_to(f"{PRIVATE_COPIES_FOLDER}/{copy.name}")
            binds += [(copy.parent, file.with_name(PRIVATE_COPIES_FOLDER)), (link, file)]
        if binds:
            with suppress(OSError):  # This needs Linux 5.12.
                return self.namespaces.make_mount_namespace(binds)
        return None

    def _nsenter_command(
        self, namespaces: list[str], *, own_mounts: int | None, open_in_advance: bool
    ) -> tuple[list[str], tuple[int, ...]]:
        """Return the command that joins the holder's namespaces, and the descriptors that it needs.

        A process that Landlock restricts may not look into the holder's /proc entry, so for such a
        process the namespaces have to be opened in advance.
        """
        command = [self._programs.nsenter, "--preserve-credentials"]
        descriptors = []
        for namespace in namespaces:
            path = f"/proc/{self._holder_pid}/ns/{namespace}"
            descriptor = own_mounts if namespace == "mnt" else None
            if descriptor is None and open_in_advance:
                descriptor = os.open(path, os.O_RDONLY)
            if descriptor is not None:
                descriptors.append(descriptor)
                path = f"/proc/self/fd/{descriptor}"
            command.append(f"{_NSENTER_OPTIONS[namespace]}={path}")
        return command, tuple(descriptors)


def _prepare_overlays(overlays: Sequence[Overlay]) -> list[Argument]:
    """Create the folders that each overlay needs, and return bwrap's options for the overlays."""
    arguments: list[Argument] = []
    for overlay in overlays:
        work = overlay.upper.with_suffix(".work")
        overlay.upper.mkdir(exist_ok=True)
        work.mkdir(exist_ok=True)
        for layer in (overlay.folder, *overlay.between):
            arguments += ["--overlay-src", layer]
        arguments += ["--overlay", overlay.upper, work, overlay.folder]
    return arguments


def _start_holder(
    programs: Programs, overlays: list[Argument], *, held_open: Sequence[int], prefix: Sequence[str]
) -> "tuple[subprocess.Popen[bytes], int]":
    """Return the bwrap process, and the id of the process inside it that is in the namespaces."""
    info_reader, info_writer = os.pipe()
    argv = [
        *prefix,
        programs.bwrap, "--dev-bind", "/", "/", *overlays, "--proc", "/proc",
        "--unshare-user", "--unshare-net", "--unshare-pid", "--as-pid-1", "--cap-drop", "ALL",
        "--info-fd", info_writer,
        programs.bash, "--norc", "-c", _HOLDER_SCRIPT,
    ]  # fmt: skip
    with open(info_reader, "rb") as info:
        with open(info_writer, "wb"):  # This closes our copy, so that reading `info` can finish.
            holder = subprocess.Popen(
                [str(argument) for argument in argv],
                cwd="/",
                env={"PATH": f"{os.defpath}:{os.path.dirname(programs.bash)}"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[info_writer, *held_open],
                start_new_session=True,
            )
        _wait_until_ready(holder)
        return holder, json.loads(info.read())["child-pid"]


def _wait_until_ready(holder: "subprocess.Popen[bytes]") -> None:
    """Wait for the holder's empty line. Any other output is an error message from bwrap."""
    assert holder.stdout
    with holder.stdout as output:
        first_line = output.readline()
        if first_line == b"\n":
            return
        rest, _ = holder.communicate()
    message = (first_line + rest).decode(errors="replace").strip()
    raise CreorError(message or "bwrap failed to start, and did not say why.")


def _file_identity(path: str | Path) -> tuple[int, int] | None:
    """Return a value that changes when a file is replaced, as a restarted server's socket is."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
