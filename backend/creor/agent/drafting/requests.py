"""The values that Creor sends to the process that works inside a draft."""

from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.context.user_message import UserMessage
from creor.agent.state.permissions import SessionConsent
from creor.agent.state.toolbox import ToolFilter
from creor.config.home import Home
from creor.config.schema import McpServerSettings
from creor.protocol.changes import Content
from creor.providers.selection import ModelChoice
from creor.workspace.drafts.store import DraftRecord


@dataclass(frozen=True)
class OpenRequest:
    home: Home
    root: Path
    folder: Path
    new: DraftRecord | None  # With this, the draft is created.
    has_editor_models: bool


@dataclass(frozen=True)
class SessionSetup:
    """What stays the same for all of a session's turns."""

    log_path: Path
    tools: ToolFilter
    max_requests: int
    draft_sets_policy: bool
    can_ask: bool
    can_mask: bool


@dataclass(frozen=True)
class TurnRequest:
    message: UserMessage
    setup: SessionSetup
    consent: SessionConsent
    model: ModelChoice
    editor_servers: dict[str, McpServerSettings]
    secrets: dict[str, str] = field(repr=False)  # The user has given these to commands.
    unsaved: dict[str, Content]  # These are the editor's unsaved files, by their names.
    marks_conflicts: bool
