"""Chooses an agent's model, connects to it, and retries requests until it answers."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from creor.agent.model.local_model import serve_local_model
from creor.agent.state.background_tasks import discard_task
from creor.agent.state.project import Project
from creor.agent.state.turn import Turn
from creor.config.layers import Config
from creor.config.schema import ModelSettings
from creor.protocol.base import CreorError
from creor.protocol.events import Notice, Retry
from creor.protocol.messages import ModelRequest, Reply
from creor.protocol.settings import Settings
from creor.providers.base import Endpoint, Provider, ShowEvent, TransientError, Unreachable
from creor.providers.connecting import connect
from creor.providers.model_info import ModelInfo, find_model_info
from creor.providers.presets import LOCAL
from creor.providers.selection import ModelChoice
from creor.util.tasks import run_cancellable

_RETRY_DELAYS_SECONDS = (0.5, 2.0, 5.0, 15.0, 30.0)
LONGEST_WAIT_SECONDS = 60
_RETRIES_BEFORE_FALLBACK = 2
_FALLBACK_ADVICE = (
    "To go on now, choose another model. `fallback_model` in creor.json does so for you."
)
_FITS_ANY_MODEL_TOKENS = 1_500  # A request this small need not wait for the model's facts.
# These servers know a model's context limit only once a request has made them load the model.
_LOADS_MODELS_ON_DEMAND = ("ollama", "lmstudio")


class ModelConnection:
    """One agent's model, with the facts about it, such as its context limit and its prices."""

    def __init__(
        self, project: Project, choice: Callable[[], ModelChoice], fixed_model: str | None = None
    ) -> None:
        """A child agent may have a `fixed_model`, which does not follow the session's."""
        self.facts = ModelInfo()
        self._project = project
        self._choice = choice
        self._fixed_model = fixed_model
        self._requested_name: str | None = None
        self._chosen = Endpoint("", "")
        self._usual = self._chosen  # This differs from the chosen model while a fallback stands in.
        self._connected = self._chosen
        self._provider: Provider | None = None
        self._model_settings = ModelSettings()
        self._facts_lookup: asyncio.Task[ModelInfo] | None = None
        self._has_answered = False

    @property
    def name(self) -> str:
        return self._chosen.name

    async def choose(
        self, settings: Settings, config: Config, last_reply: Reply | None = None
    ) -> None:
        """Choose the model. One that was picked from a server's list stays for the session."""
        selector = self._project.selector(self._choice(), config)
        name = self._wanted_name(settings)
        earlier = self._usual if name == self._requested_name else None
        if last_reply and not self._usual.model:  # The session was stored by another process.
            provider, _, model = last_reply.model.partition("/")
            earlier = Endpoint(provider, model)
        self._chosen = await run_cancellable(selector.choose(name, earlier=earlier))
        self._usual = self._chosen
        self._requested_name = name

    async def connect(self, turn: Turn) -> None:
        """Call this before each request, so that the user can switch models while a turn runs."""
        settings = turn.permissions.settings
        config = turn.permissions.gate.config
        if self._wanted_name(settings) != self._requested_name:
            await self.choose(settings, config)
        endpoint = self._chosen
        model_settings = config.models.get(self.name) or ModelSettings()
        if endpoint.provider == LOCAL:
            serving = serve_local_model(
                turn.project,
                endpoint,
                context_tokens=model_settings.context_tokens,
                asker=turn.agent.asker,
                show=turn.transcript.show,
            )
            endpoint = await run_cancellable(serving)
        has_changed = endpoint != self._connected or model_settings != self._model_settings
        if self._provider is None or has_changed:
            await self._reconnect(endpoint, model_settings)
        if turn.transcript.conversation.tokens > _FITS_ANY_MODEL_TOKENS:
            await self._wait_for_facts(turn)

    async def get_reply(self, turn: Turn, request: ModelRequest, show: ShowEvent) -> Reply:
        gate = turn.permissions.gate
        effort = gate.settings.effort or self._choice().effort or gate.config.effort
        request = replace(request, effort=effort)
        reply = await run_cancellable(self._send_with_retries(turn, request, show))
        await self._wait_for_facts(turn)
        has_just_loaded = (
            not self._has_answered and self._connected.provider in _LOADS_MODELS_ON_DEMAND
        )
        if has_just_loaded and not self.facts.context_limit:
            self._start_facts_lookup()
            await self._wait_for_facts(turn)
        self._has_answered = True
        usage = reply.usage
        is_cost_missing = usage.cost is None and usage.input_tokens > 0
        if is_cost_missing and self.facts.cost_of:
            usage = usage.model_copy(update={"cost": self.facts.cost_of(usage)})
        return reply.model_copy(update={"usage": usage, "context_limit": self.facts.context_limit})

    async def close(self) -> None:
        if self._facts_lookup:
            discard_task(self._facts_lookup, "Looking up the model's limits")
            self._facts_lookup = None
        if provider := self._provider:
            self._provider = None
            await provider.close()

    def _wanted_name(self, settings: Settings) -> str | None:
        return self._fixed_model or settings.model_in_force

    async def _reconnect(self, endpoint: Endpoint, model_settings: ModelSettings) -> None:
        await self.close()
        self._provider = connect(endpoint, self._project.editor_models)
        self._connected = endpoint
        self._model_settings = model_settings
        self.facts = ModelInfo()
        self._has_answered = False
        self._start_facts_lookup()

    def _start_facts_lookup(self) -> None:
        lookup = find_model_info(self._connected, self._model_settings, self._project.editor_models)
        self._facts_lookup = asyncio.create_task(run_cancellable(lookup))

    async def _wait_for_facts(self, turn: Turn) -> None:
        if self._facts_lookup:
            self.facts = await asyncio.shield(self._facts_lookup)
            self._facts_lookup = None
            if self.facts.warning:
                turn.transcript.record(Notice(text=self.facts.warning))
        turn.budget.context_limit = self.facts.context_limit

    async def _send_with_retries(self, turn: Turn, request: ModelRequest, show: ShowEvent) -> Reply:
        attempt = 0
        while True:
            assert self._provider
            try:
                return await self._provider.reply(request, show)
            except (TransientError, Unreachable) as error:
                if self._is_outage(error, attempt) and await self._fall_back(turn, error, show):
                    attempt = 0
                    continue
                seconds = self._delay_before_retry(error, attempt)
                show(Retry(cause=turn.redact(str(error)), seconds=seconds))
            await asyncio.sleep(seconds)
            attempt += 1

    def _is_outage(self, error: TransientError | Unreachable, attempt: int) -> bool:
        if isinstance(error, Unreachable):
            return not self._has_answered or attempt >= _RETRIES_BEFORE_FALLBACK
        asks_for_long_wait = (error.retry_after or 0) > LONGEST_WAIT_SECONDS
        return asks_for_long_wait or attempt >= _RETRIES_BEFORE_FALLBACK

    async def _fall_back(self, turn: Turn, error: CreorError, show: ShowEvent) -> bool:
        """Go over to the fallback model for the rest of the turn. Return whether there is one."""
        config = turn.permissions.gate.config
        if not config.fallback_model or self._chosen != self._usual:
            return False
        selector = self._project.selector(self._choice(), config)
        try:
            fallback = await selector.choose(config.fallback_model)
        except CreorError as fault:
            turn.permissions.tell_once(turn.redact(f"The fallback model cannot be used. {fault}"))
            return False
        if fallback == self._chosen:
            return False
        show(Retry(cause=turn.redact(str(error)), seconds=0))  # This takes back a partial reply.
        text = f"{self.name} is not answering, so {fallback.name} finishes this turn. {error}"
        turn.transcript.record(Notice(text=turn.redact(text)))
        self._chosen = fallback
        await self.connect(turn)
        return True

    def _delay_before_retry(self, error: TransientError | Unreachable, attempt: int) -> float:
        """Return how many seconds to wait, or raise if another attempt is not worth making."""
        is_first_contact = attempt == 0 and not self._has_answered
        if isinstance(error, Unreachable) and is_first_contact:
            raise error  # A wrong address is more likely than a network that will be back.
        if attempt == len(_RETRY_DELAYS_SECONDS):
            raise CreorError(
                f"{error} It failed {attempt + 1} times. Try again later. {_FALLBACK_ADVICE}"
            ) from error
        requested = error.retry_after if isinstance(error, TransientError) else None
        if not requested:
            return _RETRY_DELAYS_SECONDS[attempt]
        if requested > LONGEST_WAIT_SECONDS:
            raise CreorError(
                f"{error} It asks to wait {requested:g} seconds. {_FALLBACK_ADVICE}"
            ) from error
        return requested
