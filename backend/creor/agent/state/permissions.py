"""One session's standing with the user: its config, trust, settings and grants."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from creor.agent.state.project import Project
from creor.config.consent import Grant
from creor.config.layers import Config
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Scope
from creor.protocol.events import Notice, SettingsChange
from creor.protocol.host import Host
from creor.protocol.settings import Settings


@dataclass(frozen=True)
class Trust:
    for_this_run: bool = False
    by_editor: bool = False  # stands in for the first prompt only


@dataclass(frozen=True)
class SandboxExceptions:
    """What the user has let through the sandbox."""

    network: bool = False
    paths: frozenset[Path] = frozenset()
    unconfined: frozenset[str] = frozenset()  # whole commands

    def __or__(self, other: "SandboxExceptions") -> "SandboxExceptions":
        return SandboxExceptions(
            self.network or other.network,
            self.paths | other.paths,
            self.unconfined | other.unconfined,
        )

    def each(self) -> dict[Grant, "SandboxExceptions"]:
        """One by one, in the form in which they are listed."""
        parts = {"network": SandboxExceptions(network=True)} if self.network else {}
        parts |= {
            f"write in {p}": SandboxExceptions(paths=frozenset([p])) for p in sorted(self.paths)
        }
        for command in sorted(self.unconfined):
            parts[f"none for {command}"] = SandboxExceptions(unconfined=frozenset([command]))
        return {Grant(tool="sandbox", pattern=text): part for text, part in parts.items()}


class Permissions:
    def __init__(self, project: Project, host: Host, settings: Settings, trust: Trust) -> None:
        self.settings = settings
        self.opened = SandboxExceptions()
        self.on_change: Callable[[SettingsChange], None] = lambda _: None
        self.project, self._host, self.trust = project, host, trust
        self._session_grants: dict[str, Grant] = {}
        self._trusted_digest: str | None = None  # by `--trust`
        self._declined_digest: str | None = None
        self._sandbox_works = False  # until it has been tried
        self._told: set[str] = set()
        self._problem: str | None = None
        self._gate: Gate | None = None

    @property
    def gate(self) -> Gate:
        assert self._gate
        if self._gate.settings != self.settings:
            self._gate = replace(self._gate, settings=self.settings)
        return self._gate

    async def refresh(self, *, for_a_command: bool = False) -> Gate:
        """Takes in the files as they are now, and asks before a project's may loosen anything."""
        project = self.project
        if for_a_command:
            self._sandbox_works = (await project.sandbox_support()).works
        config = project.live_config.current()
        if (problem := project.live_config.problem) and problem != self._problem:
            self._host.show(Notice(text=f"The last good rules stay in force. {problem}"))
        self._problem = problem
        config = replace(config, trusted=await self._is_trusted(config))
        grants = (*project.consent.load().grants, *self._session_grants.values())
        gate = Gate(
            project.places(), project.placed(config), self.settings, grants, self._sandbox_works
        )
        if gate != self._gate:  # an equal one has its caches filled
            self._gate = gate
        return self.gate

    def change(self, settings: Settings) -> None:
        self.settings = settings
        self.on_change(change := SettingsChange(settings=settings))
        self._host.show(change)

    def remember(self, grants: Collection[Grant], scope: Scope) -> None:
        if scope == "project":
            self.project.consent.grant(list(grants))
        else:
            self._session_grants |= {grant.id: grant for grant in grants}

    def session_grants(self) -> list[Grant]:
        return [*self._session_grants.values(), *self.opened.each()]

    def revoke(self, ids: Collection[str]) -> None:
        self._session_grants = {n: g for n, g in self._session_grants.items() if n not in ids}
        kept = [part for grant, part in self.opened.each().items() if grant.id not in ids]
        self.opened = SandboxExceptions()
        for part in kept:
            self.opened |= part

    def tell_once(self, text: str) -> bool:
        """Show a notice unless this session has had it. Return whether it was new."""
        if text in self._told:
            return False
        self._told.add(text)
        self._host.show(Notice(text=text))
        return True

    async def _is_trusted(self, config: Config) -> bool:
        consent, digest = self.project.consent, config.loosening_digest
        if self.trust.for_this_run and self._trusted_digest is None:
            self._trusted_digest = digest  # not what a command or a pull makes of the file later
        recorded = consent.load().trusted_digest
        if digest in (recorded, self._trusted_digest):
            return True
        if recorded is None and self.trust.by_editor:
            consent.trust(digest)
            return True
        if not config.loosening or digest == self._declined_digest:
            return False
        name = config.project.path.name
        approval = Approval(
            kind="trust",
            title=f"Trust this project's {name}?",
            reason="What it permits has changed." if recorded else "It would permit more.",
            detail="\n".join(config.loosening),
        )
        decision = await self._host.asker.ask(approval) if self._host.asker else None
        if decision and decision.choice == "always":
            consent.trust(digest)
            return True
        if decision and decision.allowed:
            self._trusted_digest = digest
            return True
        self._declined_digest = digest
        ignored = ", ".join(config.loosening)
        text = f"{name} is not trusted, so this is ignored: {ignored}. Run `creor trust`."
        self._host.show(Notice(text=text))
        return False
