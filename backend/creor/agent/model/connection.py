"""A session's line to its model: choosing it, and asking until it answers."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from creor.agent.model.local_model import served
from creor.agent.state.project import Project
from creor.agent.state.turn import Turn
from creor.config.layers import Config
from creor.config.schema import ModelSettings
from creor.protocol.base import CreorError
from creor.protocol.events import Notice, Retry
from creor.protocol.messages import ModelRequest, Reply
from creor.protocol.settings import Settings
from creor.providers.base import Endpoint, PassingError, Provider, Show, Unreachable
from creor.providers.connecting import connect
from creor.providers.facts import Facts, find_facts
from creor.providers.presets import LOCAL
from creor.providers.selection import ModelChoice
from creor.util.tasks import until_cancelled

_WAITS = (0.5, 2.0, 5.0, 15.0, 30.0)
LONGEST_WAIT_SECONDS = 60
_FITS_ANY_MODEL_TOKENS = 1_500  # such a request need not wait for the model's facts


class ModelConnection:
    def __init__(
        self, project: Project, choice: Callable[[], ModelChoice], own: str | None = None
    ) -> None:
        """`own` is a child agent's model, which does not follow the session's."""
        self.choice, self._own = choice, own
        self.facts = Facts()
        self._project = project
        self._named: str | None = None
        self._chosen = self._connected = Endpoint("", "")
        self._provider: Provider | None = None
        self._stated = ModelSettings()
        self._finding: asyncio.Task[Facts] | None = None
        self._has_answered = False

    @property
    def name(self) -> str:
        return self._chosen.name

    async def choose(self, settings: Settings, config: Config) -> None:
        selector = self._project.selector(self.choice(), config)
        named = self._own or settings.model_in_force
        self._chosen, self._named = await until_cancelled(selector.choose(named)), named

    async def connect(self, turn: Turn) -> None:
        """Before each request, so that another model can be chosen while a turn runs."""
        settings, config = turn.permissions.settings, turn.permissions.gate.config
        if (self._own or settings.model_in_force) != self._named:
            await self.choose(settings, config)
        endpoint, stated = self._chosen, config.models.get(self.name) or ModelSettings()
        if endpoint.provider == LOCAL:
            endpoint = await until_cancelled(served(turn, endpoint, stated.context_tokens))
        if self._provider is None or (endpoint, stated) != (self._connected, self._stated):
            await self.close()
            self._provider = await asyncio.to_thread(connect, endpoint, self._project.editor_models)
            self._connected, self._stated = endpoint, stated
            self.facts, self._has_answered = Facts(), False
            self._look_for_facts()
        if turn.log.conversation.tokens > _FITS_ANY_MODEL_TOKENS:
            await self._take_facts(turn)

    async def ask(self, turn: Turn, request: ModelRequest, show: Show) -> Reply:
        settings, config = turn.permissions.settings, turn.permissions.gate.config
        request = replace(request, effort=settings.effort or self.choice().effort or config.effort)
        reply = await until_cancelled(self._with_retries(turn, request, show))
        await self._take_facts(turn)
        if not self._has_answered and not self.facts.context_limit and self._loads_on_demand:
            self._look_for_facts()
            await self._take_facts(turn)
        self._has_answered = True
        usage, cost_of = reply.usage, self.facts.cost_of
        if usage.cost is None and usage.input_tokens and cost_of:
            usage = usage.model_copy(update={"cost": cost_of(usage)})
        return reply.model_copy(update={"usage": usage, "context_limit": self.facts.context_limit})

    async def close(self) -> None:
        finding, provider, self._finding, self._provider = self._finding, self._provider, None, None
        if finding:
            finding.cancel()
        if provider:
            await provider.close()

    @property
    def _loads_on_demand(self) -> bool:
        return self._connected.provider in ("ollama", "lmstudio")

    def _look_for_facts(self) -> None:
        work = find_facts(self._connected, self._stated, self._project.editor_models)
        self._finding = asyncio.create_task(until_cancelled(work))

    async def _take_facts(self, turn: Turn) -> None:
        if self._finding:
            self.facts, self._finding = await asyncio.shield(self._finding), None
            if self.facts.warning:
                turn.record(Notice(text=self.facts.warning))
        turn.context_limit = self.facts.context_limit

    async def _with_retries(self, turn: Turn, request: ModelRequest, show: Show) -> Reply:
        assert self._provider
        attempt = 0
        while True:
            try:
                return await self._provider.reply(request, show)
            except (PassingError, Unreachable) as error:
                seconds = self._wait_after(error, attempt)
                show(Retry(cause=turn.redact(str(error)), seconds=seconds))
            await asyncio.sleep(seconds)
            attempt += 1

    def _wait_after(self, error: PassingError | Unreachable, attempt: int) -> float:
        if isinstance(error, Unreachable) and not (self._has_answered or attempt):
            raise error  # more likely a wrong address than a network that will be back
        if attempt == len(_WAITS):
            raise CreorError(f"{error} It failed {attempt + 1} times. Try again later.") from error
        asked = error.retry_after if isinstance(error, PassingError) else None
        if asked and asked > LONGEST_WAIT_SECONDS:
            raise CreorError(f"{error} It asks to wait {asked:g} seconds.") from error
        return asked or _WAITS[attempt]
