"""What a session holds from one turn to the next."""

from collections.abc import Callable
from typing import Protocol

from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.secrets import Secrets
from creor.providers.selection import ModelChoice
from creor.sessions.jobs import Jobs
from creor.sessions.log import SessionLog


class SessionState(Protocol):
    """A session, as the code below `agent/session.py` sees it. It cannot start a turn."""

    project: Project
    log: SessionLog
    permissions: Permissions
    jobs: Jobs
    secrets: Secrets
    model_choice: Callable[[], ModelChoice]

    @property
    def is_running(self) -> bool: ...
