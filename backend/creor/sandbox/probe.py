"""Runs one command under a policy like a real one, to see that a sandbox does its job."""

import os
import subprocess
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.confinement import Confinement, Sandbox
from creor.sandbox.scratch import Scratch
from creor.sandbox.spawning import Launch

_TIMEOUT_SECONDS = 10
_PASSED = "passed"
# This uses only what is built into the shell, since the first command waits for it.
_SCRIPT = f"""
fail() {{ echo "$1" >&2; exit 1; }}
can_read() {{ read -r line < "$1" && [ "$line" = text ]; }} 2> /dev/null
can_write() {{ echo text > "$1"; }} 2> /dev/null

can_write "$TMPDIR/new" || fail "A command cannot write a temporary file."
can_read "$TMPDIR/new" || fail "A command cannot read its own temporary file."
can_write "$1/new" || fail "A command cannot write in its workspace."
can_read "$1/read-only" || fail "A command cannot read its workspace."
can_write "$1/read-only" && fail "A command can change a read-only file."
can_read "$1/hidden" && fail "A command can read a hidden file."
can_read "$1/hidden-folder/file" && fail "A command can read in a hidden folder."
echo {_PASSED}
"""


def probe(sandbox: Sandbox, shell: str, scratch: Scratch) -> None:
    """Raise an error that says what the sandbox gets wrong, if anything. Then close the sandbox."""
    try:
        workspace = scratch.path / "workspace"
        (workspace / "hidden-folder").mkdir(parents=True)
        for name in ("read-only", "hidden", "hidden-folder/file"):
            (workspace / name).write_text("text\n")
        confinement = Confinement(
            {
                scratch.path: "hidden",  # A real policy also opens folders inside hidden ones.
                workspace: "writable",
                workspace / "read-only": "read-only",
                workspace / "hidden": "hidden",
                workspace / "hidden-folder": "hidden",
            }
        )
        launch = Launch(
            [shell, "-c", _SCRIPT, "probe", str(workspace)],
            workdir=Path(os.sep),
            environment={},
            timeout_seconds=_TIMEOUT_SECONDS,
        )
        _run_and_check(sandbox.confine(launch, confinement))
    finally:
        sandbox.close()


def _run_and_check(launch: Launch) -> None:
    try:
        result = subprocess.run(
            launch.argv,
            cwd=launch.workdir,
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=launch.timeout_seconds,
        )
    except subprocess.TimeoutExpired as error:
        raise CreorError(f"A command did not end within {_TIMEOUT_SECONDS} seconds.") from error
    if result.stdout.decode(errors="replace").strip() == _PASSED:
        return
    error_output = result.stderr.decode(errors="replace")
    retry = launch.mend(error_output) if launch.mend else None
    if retry is None:
        raise CreorError(error_output.strip() or f"A command ended with code {result.returncode}.")
    _run_and_check(retry)
