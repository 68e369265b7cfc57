"""Decides which hosts one sandboxed command may reach, and asks the user while it waits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest, authorize
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.state.permissions import Permissions
from creor.agent.state.turn import Turn
from creor.gate.hosts import (
    allowed_hosts,
    grant_for_host,
    judge_host,
    local_ports,
    patterns_to_offer,
)
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.events import Notice
from creor.sandbox.control import CommandControl
from creor.sandbox.network.session_network import SessionNetwork, with_proxy
from creor.sandbox.spawning import Launch
from creor.tools.result import Result
from creor.util.hosts import HostAndPort, HostPattern

MAX_HOSTS = 20  # One command raises at most this many cards and notes about hosts.
_WAITS = "The command waits for your answer."


@dataclass(frozen=True)
class HostRequest(PermissionRequest):
    """Asks to let a command reach one host. A refusal's text is a note to the model."""

    endpoint: HostAndPort
    command: str
    detail: str = ""

    @property
    def patterns(self) -> list[HostPattern]:
        return patterns_to_offer(self.endpoint)

    async def judge(self, gate: Gate) -> Ruling:
        return judge_host(gate, self.endpoint)

    async def card(self, ruling: Ruling) -> Card | None:
        if ruling.verdict == "allow":
            return None
        names = [str(pattern) for pattern in self.patterns]
        whose = "your own service at " if self.endpoint.is_local else ""
        approval = Approval(
            kind="host",
            title=f"Let this command reach {whose}{' and '.join(names)}?",
            reason=ruling.reason,
            detail=self.detail,
            command=self.command,
            always=f"Always allow {' and '.join(names)}",
            remembers=names,
        )
        return Card(approval)

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        if answer.decision.allowed:
            return None
        text = f"{self._blocked} The user keeps it blocked; do not work around that."
        if answer.decision.feedback:
            text += f" They said: {answer.decision.feedback}"
        return Result(text, f"{self.endpoint.pattern} is blocked", "denied")

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        if decision.choice == "always":
            await permissions.remember(list(map(grant_for_host, self.patterns)), decision.scope)
            await permissions.refresh()

    def refusal(self, ruling: Ruling) -> Result:
        advice = ruling.reason
        if ruling.verdict == "ask":
            advice = f"The user can allow it with {ruling.remedy}."
        return Result(f"{self._blocked} {advice}", f"{self.endpoint.pattern} is blocked", "denied")

    @property
    def _blocked(self) -> str:
        return f"The sandbox blocked {self.endpoint.pattern}."


class CommandHosts:
    """The proxy's policy for one run of a command, and for the processes that it leaves."""

    def __init__(
        self, turn: Turn, judged: JudgedCommand, *, network: SessionNetwork, control: CommandControl
    ) -> None:
        self.notes: list[str] = []  # These tell the model what a foreground command was refused.
        self._turn = turn
        self._command = judged.command
        self._network = network
        self._control = control
        self._allowed_once = list(judged.allowed_once.hosts)
        self._refusals: dict[HostAndPort, str] = {}
        self._told: set[str] = set()
        self._one_question = asyncio.Lock()
        self._ended: asyncio.Future[None] = asyncio.Future()

    @asynccontextmanager
    async def connected(self, launch: Launch) -> AsyncIterator[Launch]:
        """Yield the launch with a proxy. The command must run within the block."""
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._end)
            try:
                port = await stack.enter_async_context(self._network.for_command(self))
                launch = replace(launch, environment=with_proxy(launch.environment, port))
                await self._link_services()
            except OSError as error:
                self._tell(f"The sandbox's proxy could not start, so no host is in reach. {error}")
            yield launch

    async def refusal(self, endpoint: HostAndPort) -> str | None:
        if self._is_allowed(endpoint):
            return None
        async with self._one_question:  # A package manager opens many connections at once.
            if self._is_allowed(endpoint):
                return None
            if endpoint in self._refusals:
                return self._refusals[endpoint]
            if len(self._refusals) >= MAX_HOSTS:
                self._tell(f"The sandbox blocked over {MAX_HOSTS} hosts, and asks about no more.")
                return "The command has asked for too many hosts."
            request = HostRequest(endpoint, self._command.text, detail=_WAITS)
            refusal = await self._authorize(request)
            if refusal is None:
                self._allowed_once += request.patterns
                return None
            self._refusals[endpoint] = refusal.text
            self._tell(refusal.text)
            return refusal.text

    def note_failure(self, endpoint: HostAndPort, cause: str) -> None:
        self._tell(f"{endpoint.pattern} is allowed, but could not be reached. {cause}")

    async def _end(self) -> None:
        self._ended.set_result(None)
        self._allowed_once.clear()
        await self._link_services()

    async def _link_services(self) -> None:
        lasting = local_ports(allowed_hosts(self._turn.permissions.gate))
        taken = await self._network.link_services(
            lasting, borrower=self, borrowed=local_ports(self._allowed_once)
        )
        for port in taken:
            self._tell(
                f"localhost:{port} leads to a server in the sandbox, and not to the user's own "
                "service. Stop that server to reach the user's."
            )

    def _is_allowed(self, endpoint: HostAndPort) -> bool:
        verdict = judge_host(self._turn.permissions.gate, endpoint).verdict
        if verdict == "ask":
            return any(pattern.matches(endpoint) for pattern in self._allowed_once)
        return verdict == "allow"

    async def _authorize(self, request: HostRequest) -> Result | None:
        """Ask for as long as both the command and its turn last. After that, nobody is waiting."""
        turn = self._turn
        endings: list[asyncio.Future[Any]] = [self._ended, turn.tasks.turn_ended]
        if not any(ending.done() for ending in endings):
            asking = asyncio.create_task(self._ask(request))
            try:
                await asyncio.wait([asking, *endings], return_when=asyncio.FIRST_COMPLETED)
            finally:
                asking.cancel()
            if asking.done():
                return asking.result()
        ruling = await request.judge(await turn.permissions.refresh())
        return None if ruling.verdict == "allow" else request.refusal(ruling)

    async def _ask(self, request: HostRequest) -> Result | None:
        turn = self._turn
        await turn.permissions.refresh()
        async with AsyncExitStack() as stack:
            # A job goes on, since a server should keep answering while one of its requests waits.
            if turn.user.can_ask and not self._command.in_background:
                await stack.enter_async_context(self._control.paused())
            return await authorize(request, turn.permissions, turn.user)

    def _tell(self, text: str) -> None:
        if text in self._told or len(self._told) > MAX_HOSTS:
            return
        self._told.add(text)
        self._turn.transcript.show(Notice(text=text))
        if self._command.in_background or self._ended.done():
            self._turn.session.jobs.tell(self._turn.agent.inbox, f"In the background: {text}")
        else:
            self.notes.append(text)
