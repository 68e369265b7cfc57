"""Serves a draft's process while it runs a session's turns: the log, the events and the cards."""

from collections.abc import Awaitable
from contextlib import nullcontext
from functools import partial

from creor.agent.drafting.channel import Handlers
from creor.agent.drafting.process import DraftProcess
from creor.agent.state.permissions import SessionConsent
from creor.agent.state.session_state import SessionState
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import CreorError
from creor.protocol.editor_models import EditorModel, EditorReply, EditorRequest
from creor.protocol.events import Event, SettingsChange, TurnEnd
from creor.protocol.host import Host
from creor.sessions.log import LogFailure
from creor.sessions.records import Record


class SessionRelay:
    """Starts a draft's process for a session. This process stays the only writer of the log."""

    def __init__(self, session: SessionState, host: Host) -> None:
        self.log_failure: LogFailure | None = None  # The running turn was stopped by this.
        self._session = session
        self._host = host
        handlers: Handlers = {
            "record": self._record,
            "show": self._show,
            "consent": self._adopt_consent,
            "secret": session.secrets.keep,
            "ask": self._pass_on_card,
            "editor_models": self._editor_models,
            "editor_reply": self._editor_reply,
        }
        self.process = DraftProcess(session.project, handlers)

    def _record(self, record: Record) -> None:
        """The session itself reports a turn's end, once it has looked at the draft."""
        if type(record) is TurnEnd or self.log_failure:
            return
        log = self._session.log
        try:
            with nullcontext() if self._session.is_running else log.writing():
                log.append(record)
        except LogFailure as failure:
            self.log_failure = failure
            self.process.cancel_turn()
        except CreorError:
            pass  # Another window is writing. Between turns, only the list of jobs changes.

    def _show(self, event: Event) -> None:
        if type(event) is SettingsChange:
            self._session.permissions.settings = event.settings
        if type(event) is not TurnEnd and not self.log_failure:
            self._host.show(event)

    def _adopt_consent(self, consent: SessionConsent) -> None:
        self._session.permissions.adopt(consent, with_settings=False)

    def _pass_on_card(self, approval: Approval) -> Awaitable[Decision]:
        """The draft's process asks through `authorize`, and judges the answer."""
        assert self._host.asker
        return self._host.asker.ask(approval)

    def _editor_models(self) -> Awaitable[list[EditorModel]]:
        assert self._session.project.editor_models
        return self._session.project.editor_models.offered()

    def _editor_reply(self, request_id: str, request: EditorRequest) -> Awaitable[EditorReply]:
        assert self._session.project.editor_models
        on_text = partial(self.process.send_model_text, request_id)
        return self._session.project.editor_models.reply(request, on_text)
