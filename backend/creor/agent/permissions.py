"""One session's standing with the user: its config, trust, policy and grants."""

from dataclasses import dataclass, replace

from creor.agent.project import Project
from creor.config.consent import Grant
from creor.gate.verdicts import Gate, Policy
from creor.protocol.approvals import Approval
from creor.protocol.events import Notice
from creor.protocol.host import Host


@dataclass(frozen=True)
class Trust:
    for_this_run: bool = False
    by_editor: bool = False  # stands in for the first prompt only


class Permissions:
    gate: Gate

    def __init__(self, project: Project, policy: Policy, trust: Trust) -> None:
        self._project, self._policy, self._trust = project, policy, trust
        self._declined_digest: str | None = None

    async def load(self, host: Host) -> None:
        """Reads the settings, and asks before a project's file may loosen anything."""
        consent = self._project.consent
        config = self._project.config(trust=self._trust.for_this_run)
        digest = config.loosening_digest
        is_first = consent.load().trusted_digest is None
        if is_first and self._trust.by_editor:
            consent.trust(digest)
        elif config.loosening and not config.trusted and digest != self._declined_digest:
            name = config.project.path.name
            approval = Approval(
                kind="trust",
                title=f"Trust this project's {name}?",
                reason="It would permit more." if is_first else "What it permits has changed.",
                detail="\n".join(config.loosening),
            )
            if host.asker and (await host.asker.ask(approval)).allowed:
                consent.trust(digest)
            else:
                self._declined_digest = digest
                ignored = ", ".join(config.loosening)
                text = f"{name} is not trusted, so this is ignored: {ignored}. Run `creor trust`."
                host.show(Notice(text=text))
        grants = tuple(consent.load().grants)
        trusted = config.trusted or consent.load().trusted_digest == digest
        self.gate = Gate(self._project.root, replace(config, trusted=trusted), grants, self._policy)

    def remember(self, grants: tuple[Grant, ...]) -> None:
        self._project.consent.grant(list(grants))
        self.gate = replace(self.gate, grants=self.gate.grants + grants)

    def accept_edits(self) -> None:
        if self._policy == "smart":
            self._policy = "accept-edits"
            self.gate = replace(self.gate, policy=self._policy)
