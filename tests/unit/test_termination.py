"""Ending a command must not let its shells go on to their next step."""

import subprocess

from creor.sandbox.termination import end_processes, find_processes
from support.project import wait_for

SHELLS = 40


def test_a_shell_does_not_run_its_next_step_when_its_child_is_ended(tmp_path):
    script = f"for n in $(seq {SHELLS}); do (sleep 60; : > late$n) & done; wait"
    with subprocess.Popen(["bash", "-c", script], cwd=tmp_path, start_new_session=True) as shell:
        try:
            wait_for(lambda: len(find_processes([], shell.pid)) > 2 * SHELLS)
        finally:
            end_processes([], session_id=shell.pid)
    assert list(tmp_path.glob("late*")) == []
