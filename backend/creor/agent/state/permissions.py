"""What one session may do: its settings, the project's rules, trust, and the user's grants."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from creor.agent.state.project import Project
from creor.agent.state.questions import ask_question
from creor.config.consent import Grant
from creor.config.layers import Config
from creor.config.trust import describe_request
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision, Scope
from creor.protocol.events import Notice, SettingsChange
from creor.protocol.host import Host
from creor.protocol.settings import Settings
from creor.util.hosts import HostPattern


@dataclass(frozen=True)
class Trust:
    """Says who has vouched for the project's creor.json, other than by answering the prompt."""

    for_this_run: bool = False  # The user passed `--trust`.
    by_editor: bool = False  # The editor's own trust stands in for the first prompt only.


@dataclass(frozen=True)
class SandboxExceptions:
    """What the user has let through the sandbox."""

    network: bool = False
    paths: frozenset[Path] = frozenset()
    unconfined: frozenset[str] = frozenset()  # These whole commands run with no sandbox.
    hosts: frozenset[HostPattern] = frozenset()  # A host that is allowed for longer is a grant.

    def __or__(self, other: "SandboxExceptions") -> "SandboxExceptions":
        return SandboxExceptions(
            network=self.network or other.network,
            paths=self.paths | other.paths,
            unconfined=self.unconfined | other.unconfined,
            hosts=self.hosts | other.hosts,
        )

    def by_grant(self) -> dict[Grant, "SandboxExceptions"]:
        """Split this into single exceptions, each under the grant that `/grants` lists for it."""
        parts = {}
        if self.network:
            parts["network"] = SandboxExceptions(network=True)
        for path in sorted(self.paths):
            parts[f"write in {path}"] = SandboxExceptions(paths=frozenset([path]))
        for command in sorted(self.unconfined):
            parts[f"none for {command}"] = SandboxExceptions(unconfined=frozenset([command]))
        return {Grant(tool="sandbox", pattern=text): part for text, part in parts.items()}


@dataclass(frozen=True)
class SessionConsent:
    """All that the user has chosen for one session. The process of its draft gets a copy."""

    settings: Settings
    trust: Trust
    grants: tuple[Grant, ...]
    sandbox_exceptions: SandboxExceptions
    trusted_digest: str | None
    declined_digest: str | None


class Permissions:
    """Builds the `Gate` that judges a session's calls, and keeps it up to date."""

    def __init__(self, project: Project, host: Host, settings: Settings, trust: Trust) -> None:
        self.project = project
        self.settings = settings
        self.trust = trust
        self.sandbox_exceptions = SandboxExceptions()
        self.on_change: Callable[[SettingsChange], None] = lambda _: None
        self.on_revoke: Callable[[], None] = lambda: None
        self.draft_sets_policy = True
        self._host = host
        self._session_grants: dict[str, Grant] = {}
        self._trusted_digest: str | None = None  # This version is trusted for this session only.
        self._declined_digest: str | None = None
        self._sandbox_works = False  # It is tried before the first command.
        self._shown_notices: set[str] = set()
        self._config_problem: str | None = None
        self._gate: Gate | None = None

    @property
    def gate(self) -> Gate:
        """Return the rules as of the last `refresh`, with the present settings."""
        assert self._gate
        if self._gate.settings != self.settings:
            self._gate = replace(self._gate, settings=self.settings)
        return self._gate

    async def refresh(self, *, for_a_command: bool = False) -> Gate:
        """Read the rules and grants again. Ask before the project's file may loosen anything."""
        project = self.project
        if for_a_command:
            self._sandbox_works = (await project.sandbox_support()).works
        config = project.live_config.current()
        problem = project.live_config.problem
        if problem and problem != self._config_problem:
            self._host.show(Notice(text=f"The last good rules stay in force. {problem}"))
        self._config_problem = problem
        for import_problem in config.project.imported.problems:
            self.tell_once(import_problem)
        config = replace(config, trusted=await self._is_trusted(config))
        gate = Gate(
            places=project.places(),
            config=project.placed(config),
            settings=self.settings,
            grants=(*project.consent.load().grants, *self._session_grants.values()),
            sandbox_works=self._sandbox_works,
            in_draft=project.draft is not None,
            draft_sets_policy=self.draft_sets_policy,
        )
        if gate != self._gate:  # An equal gate is kept, because its caches are filled.
            self._gate = gate
        return self.gate

    def change(self, settings: Settings) -> None:
        self.settings = settings
        change = SettingsChange(settings=settings)
        self.on_change(change)
        self._host.show(change)

    async def remember(self, grants: Collection[Grant], scope: Scope) -> None:
        """Store grants. They take effect at the next `refresh`."""
        if scope == "project":
            await asyncio.to_thread(self.project.consent.grant, list(grants))
        else:
            self.remember_for_session(grants)

    def remember_for_session(self, grants: Collection[Grant]) -> None:
        self._session_grants |= {grant.id: grant for grant in grants}

    def session_grants(self) -> list[Grant]:
        return [*self._session_grants.values(), *self.sandbox_exceptions.by_grant()]

    def revoke(self, ids: Collection[str]) -> None:
        self._session_grants = {
            grant.id: grant for grant in self._session_grants.values() if grant.id not in ids
        }
        remaining = SandboxExceptions()
        for grant, exception in self.sandbox_exceptions.by_grant().items():
            if grant.id not in ids:
                remaining |= exception
        self.sandbox_exceptions = remaining
        self.on_revoke()

    def forget_trust(self) -> None:
        """End the trust that was given for this session only."""
        self.trust = Trust()
        self._trusted_digest = None
        self.on_revoke()

    def consent(self) -> SessionConsent:
        return SessionConsent(
            settings=self.settings,
            trust=self.trust,
            grants=tuple(self._session_grants.values()),
            sandbox_exceptions=self.sandbox_exceptions,
            trusted_digest=self._trusted_digest,
            declined_digest=self._declined_digest,
        )

    def adopt(self, consent: SessionConsent, *, with_settings: bool) -> None:
        if with_settings:
            self.settings = consent.settings
        self.trust = consent.trust
        self._session_grants = {grant.id: grant for grant in consent.grants}
        self.sandbox_exceptions = consent.sandbox_exceptions
        self._trusted_digest = consent.trusted_digest
        self._declined_digest = consent.declined_digest

    def tell_once(self, text: str) -> bool:
        """Show a notice unless this session has had it. Return whether it was new."""
        if text in self._shown_notices:
            return False
        self._shown_notices.add(text)
        self._host.show(Notice(text=text))
        return True

    async def _is_trusted(self, config: Config) -> bool:
        consent = self.project.consent
        digest = config.loosening_digest
        if self.trust.for_this_run and self._trusted_digest is None:
            # `--trust` covers the file as it is now, not what a command or a pull makes of it.
            self._trusted_digest = digest
        stored = consent.load()
        stored_digest = stored.trusted_digest
        if stored.trusts(config) or digest == self._trusted_digest:
            return True
        if stored_digest is None and self.trust.by_editor:
            await asyncio.to_thread(consent.trust, config)
            return True
        if not config.loosening or digest == self._declined_digest:
            return False

        decision = await self._ask_for_trust(config, was_trusted_before=bool(stored_digest))
        if decision.choice == "always":
            await asyncio.to_thread(consent.trust, config)
            return True
        if decision.allowed:
            self._trusted_digest = digest
            return True
        self._declined_digest = digest
        name = config.project.label
        ignored = ", ".join(config.loosening)
        advice = "Send /trust to review it." if self._host.asker else "Run `creor trust`."
        text = f"{name} is not trusted, so this is ignored: {ignored}. {advice}"
        self._host.show(Notice(text=text, fix="trust"))
        return False

    async def _ask_for_trust(self, config: Config, *, was_trusted_before: bool) -> Decision:
        if not self._host.asker:
            return Decision(choice="deny")
        reason = "What it permits has changed." if was_trusted_before else "It would permit more."
        approval = Approval(
            kind="trust",
            title=f"Trust this project's {config.project.label}?",
            reason=reason,
            detail=describe_request(config, self.project.consent.load()),
        )
        return await ask_question(self._host.asker, approval)
