"""Language servers run in the sandbox too, with nothing to write to and no network.

Many run the project's build scripts or plugins, which the agent may have changed.
"""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from creor.agent.sandboxing.session_sandbox import SessionSandbox
from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.providers.selection import secret_variables
from creor.sandbox.environment import command_environment
from creor.sandbox.spawning import Launch
from creor.sandbox.support import SandboxSupport
from creor.util.links import real_path
from creor.workspace.index.survey import SharedSurveys


class LanguageServerSandbox:
    """Call its methods from a worker thread."""

    def __init__(self, root: Path, home: Home, surveys: SharedSurveys) -> None:
        self._root = root
        self._sandbox = SessionSandbox(
            root, home, workspace=root, keeps_caches=False, surveys=surveys
        )

    def confine(self, support: SandboxSupport, gate: Gate, launch: Launch) -> tuple[Launch, bool]:
        """Return how to start the server, and whether that is inside a sandbox."""
        usual = command_environment(self._root, launch.workdir, secret_variables(gate.config))
        launch = replace(launch, environment=usual | launch.environment)
        if not support.works or gate.config.sandbox_mode == "danger-full-access":
            return launch, False
        with self._sandbox.lock:
            sandbox = self._sandbox.started(support)
            policy_builder = self._sandbox.policy_builder(gate)
            confinement = policy_builder.read_only_confinement(self._sandbox.caches)
            program = real_path(launch.argv[0])
            # The sandbox has a /tmp of its own, where a program in the real one would be missing.
            if program.is_relative_to("/tmp") and not confinement.reach(program):
                confinement.paths[program] = "read-only"
            confinement.paths.update(dict.fromkeys(launch.readable, "read-only"))
            confined = sandbox.confine(launch, confinement)
        # Cargo has to build somewhere, and the workspace is read-only. Builds that shared a folder
        # would mistake each other's results for their own.
        name = hashlib.sha256(os.fsencode(launch.workdir)).hexdigest()[:8]
        build_folder = {"CARGO_TARGET_DIR": f"{confined.environment['TMPDIR']}/cargo-{name}"}
        return replace(confined, environment=confined.environment | build_folder), True

    def close(self) -> None:
        with self._sandbox.lock:
            self._sandbox.close()
