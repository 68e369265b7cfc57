"""`/try`: runs one task in several drafts at once, and lays the results side by side."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from creor.agent.context.user_message import UserMessage
from creor.agent.drafting.session_drafts import SessionDrafts
from creor.agent.state.questions import ApprovalQueue
from creor.agent.state.session_options import SessionOptions
from creor.agent.state.session_state import SessionState
from creor.agent.state.transcript import Transcript
from creor.protocol.base import CreorError, PromptError
from creor.protocol.checks import Check
from creor.protocol.drafts import Attempt, Attempts
from creor.protocol.events import Event, Message, Notification, TurnEnd, Usage
from creor.protocol.host import Host
from creor.protocol.messages import Prompt
from creor.sessions.log import SessionLog
from creor.util.ids import new_id
from creor.util.tasks import run_uninterrupted

DEFAULT_COUNT = 3
MAX_COUNT = 5
_USAGE = f"Use /try TASK, /try N TASK with N up to {MAX_COUNT}, or /try model=A model=B TASK."
_ARGUMENTS = re.compile(r"(?:([0-9]{1,9})\s+)?((?:model=\S+\s+)*)(.*)", re.DOTALL)
_REPLY_CHARS = 300
_CHECK_SECONDS = 60
_TITLE_CHARS = 80


class AttemptSession(SessionState, Protocol):
    drafts: SessionDrafts

    def start(self, message: UserMessage) -> "asyncio.Task[TurnEnd]": ...

    async def close(self) -> None: ...


SessionFactory = Callable[[SessionLog, Host, SessionOptions], AttemptSession]


@dataclass(frozen=True)
class TrialPlan:
    task: str
    models: list[str | None]  # Each attempt has one entry. None is the chat's own model.

    @staticmethod
    def parse(words: str) -> "TrialPlan":
        found = _ARGUMENTS.fullmatch(words)
        assert found
        named = [word.removeprefix("model=") for word in found[2].split()]
        count = int(found[1] or len(named) or DEFAULT_COUNT)
        task = found[3]
        has_no_task = not task or task.isdecimal() or task.startswith("model=")
        if has_no_task or not max(len(named), 1) <= count <= MAX_COUNT:
            raise PromptError(_USAGE)
        if not named:
            return TrialPlan(task, [None] * count)
        return TrialPlan(task, [named[index % len(named)] for index in range(count)])


class Trial:
    """Each attempt is a fork of the chat with a draft of its own, so any of them can go on."""

    def __init__(
        self,
        session: SessionState,
        host: Host,
        options: SessionOptions,
        make_session: SessionFactory,
    ) -> None:
        self._session = session
        self._host = host
        self._options = options
        self._make_session = make_session
        self._attempts: list[Attempt] = []
        self._usages: list[Usage] = []

    async def run(self, message: UserMessage, plan: TrialPlan) -> TurnEnd:
        session = self._session
        project = session.project
        for name in filter(None, plan.models):
            project.selector(session.model_choice()).split(name)  # This raises if it is unknown.
        logs = [await asyncio.to_thread(self._fork) for _ in plan.models]
        transcript = Transcript(session.log, self._host.show)
        transcript.record(Prompt(turn=new_id(), prompt=message.text, is_command=True))
        for log, model in zip(logs, plan.models, strict=True):
            named = model or session.permissions.settings.model
            self._attempts.append(Attempt(session=log.id, model=named))
        self._host.show(Attempts(attempts=list(self._attempts)))

        task = replace(message, text=plan.task)
        runs = [asyncio.create_task(self._attempt(n, log, task)) for n, log in enumerate(logs)]
        try:
            await asyncio.wait(runs)
        finally:
            for run in runs:
                run.cancel()
            await run_uninterrupted(asyncio.wait(runs))
            transcript.record(Attempts(attempts=self._attempts))
        for run in runs:
            run.result()
        return TurnEnd(reason="done", usage=Usage.total(self._usages))

    def _fork(self) -> SessionLog:
        sessions = self._session.project.sessions
        session_id = self._session.log.id
        return sessions.fork(session_id) if sessions.has(session_id) else sessions.create()

    async def _attempt(self, index: int, log: SessionLog, message: UserMessage) -> None:
        session = self._session_for(index, log)
        try:
            end = await asyncio.shield(session.start(message))
            self._usages.append(end.usage)
            self._take_ending(index, end, log)
            await self._look_at_draft(index, session.drafts)
            self._update(index, state="done" if end.reason == "done" else "failed")
        finally:
            await run_uninterrupted(session.close())
            if self._attempts[index].state == "working":
                draft = session.drafts.current()
                self._update(index, state="stopped", draft=draft.id if draft else None)
            title = f"Try {index + 1}: {' '.join(message.text.split())}"[:_TITLE_CHARS]
            if stored := session.drafts.turns.stored():
                stored.update(title=title)
            if log.all_prompts:
                self._session.project.sessions.rename(log.id, title)

    def _session_for(self, index: int, log: SessionLog) -> AttemptSession:
        permissions = self._session.permissions
        chosen = {"draft": True, "model": self._attempts[index].model}
        settings = permissions.settings.model_copy(update=chosen)
        asker = self._host.asker
        if isinstance(asker, ApprovalQueue):
            asker = replace(asker, agent_name=f"Try {index + 1}")
        host = replace(self._host, show=partial(self._follow, index), asker=asker)
        options = replace(self._options, settings=settings, reviews_drafts=False)
        session = self._make_session(log, host, options)
        session.permissions.adopt(permissions.consent(), with_settings=False)
        return session

    def _follow(self, index: int, event: Event) -> None:
        if type(event) is Message:
            self._update(index, reply=event.text[:_REPLY_CHARS])
        elif type(event) is Notification:
            self._host.show(event)

    def _take_ending(self, index: int, end: TurnEnd, log: SessionLog) -> None:
        self._update(
            index,
            model=log.last_model or self._attempts[index].model,
            tokens=end.usage.input_tokens + end.usage.output_tokens,
            cost=end.usage.cost,
        )
        if end.error:
            self._update(index, reply=end.error.message[:_REPLY_CHARS])

    async def _look_at_draft(self, index: int, drafts: SessionDrafts) -> None:
        draft = drafts.turns.live_process()
        if draft is None:
            return
        self._update(index, draft=draft.stored.id)
        with suppress(CreorError):
            contents = await draft.contents()
            self._update(index, summary=contents.summary)
            try:
                check = await asyncio.wait_for(draft.check(contents.reviewable), _CHECK_SECONDS)
            except TimeoutError:
                check = Check.overdue()
            self._update(index, check=check)

    def _update(self, index: int, **changes: Any) -> None:
        self._attempts[index] = self._attempts[index].model_copy(update=changes)
        attempts = Attempts(attempts=list(self._attempts))
        if not attempts.have_ended:  # The last state is logged, and shown then.
            self._host.show(attempts)
