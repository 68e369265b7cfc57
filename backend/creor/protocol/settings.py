"""What the user chooses for one session."""

from typing import Literal

from creor.protocol.base import Model

Mode = Literal["agent", "plan", "ask", "spec"]
Policy = Literal["read-only", "smart", "accept-edits", "full-access", "high", "bypass"]
Effort = Literal["low", "medium", "high"]
SandboxMode = Literal["read-only", "workspace-write", "danger-full-access"]
DEFAULT_SANDBOX: SandboxMode = "workspace-write"

MEANINGS: dict[str, dict[str, str]] = {
    "mode": {
        "agent": "Reads, edits and runs commands",
        "plan": "Reads and proposes a plan; changes nothing",
        "ask": "Reads and answers; changes nothing",
        "spec": "Writes a specification; changes nothing until you accept it",
    },
    "policy": {
        "read-only": "No edits and no commands",
        "smart": "Reading is allowed; everything else asks",
        "accept-edits": "Edits in the workspace do not ask",
        "full-access": "Edits and sandboxed commands do not ask",
        "high": "Edits, commands, the network and outside paths do not ask",
        "bypass": "Nothing asks, and there is no sandbox",
    },
    "sandbox": {
        "read-only": "Nothing can be changed",
        "workspace-write": "Commands write in the workspace",
        "danger-full-access": "Commands run with all your rights",
    },
    "effort": {
        "low": "Quick, with little thought",
        "medium": "Thinks where the task calls for it",
        "high": "Thinks longest, and costs most",
    },
}


class Settings(Model):
    mode: Mode = "agent"
    policy: Policy = "smart"
    sandbox: SandboxMode | None = None  # None means the one that creor.json names.
    model: str | None = None  # None means the one that new sessions get.
    effort: Effort | None = None
    spec_model: str | None = None  # This model is used in Spec mode.
    # None means a draft if the session has one, and otherwise what creor.json says.
    draft: bool | None = None

    @property
    def model_in_force(self) -> str | None:
        if self.mode == "spec" and self.spec_model:
            return self.spec_model
        return self.model

    def sandbox_in_force(self, configured: SandboxMode) -> SandboxMode:
        chosen = self.sandbox or configured
        if self.policy == "bypass" and chosen != "read-only":
            return "danger-full-access"
        return chosen
