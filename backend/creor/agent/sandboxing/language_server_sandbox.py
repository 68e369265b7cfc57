"""Language servers run in the sandbox too, with nothing to write to and no network.

Many run the project's build scripts or plugins, which the agent may have changed.
"""

from dataclasses import replace
from pathlib import Path

from creor.agent.sandboxing.session_sandbox import SessionSandbox
from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.providers.selection import secret_variables
from creor.sandbox.environment import command_environment
from creor.sandbox.spawning import Launch
from creor.sandbox.support import Support
from creor.util.links import real


class LanguageServerSandbox:
    """Its methods block."""

    def __init__(self, root: Path, home: Home) -> None:
        self._root, self._confiner = root, SessionSandbox(root, home)
        self._lock = self._confiner.lock

    def confine(self, support: Support, gate: Gate, launch: Launch) -> tuple[Launch, bool]:
        usual = command_environment(self._root, launch.workdir, secret_variables(gate.config))
        launch = replace(launch, environment=usual | launch.environment)
        if not support.works or gate.config.sandbox_mode == "danger-full-access":
            return launch, False
        with self._lock:
            sandbox = self._confiner.sandbox(support)
            confinement = self._confiner.policy_builder(gate).for_reading(self._confiner.caches)
            program = real(launch.argv[0])
            if program.is_relative_to("/tmp") and not confinement.reach(program):
                confinement.paths[program] = "read-only"
            confined = sandbox.confine(launch, confinement)
        build = {"CARGO_TARGET_DIR": f"{confined.environment['TMPDIR']}/cargo-target"}
        return replace(confined, environment=confined.environment | build), True

    def close(self) -> None:
        with self._lock:
            self._confiner.close()
