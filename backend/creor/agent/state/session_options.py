"""What a front end chooses for a session."""

from collections.abc import Callable
from dataclasses import dataclass, field

from creor.agent.state.permissions import Trust
from creor.agent.state.toolbox import ToolFilter
from creor.protocol.settings import Settings
from creor.providers.selection import ModelChoice
from creor.sessions.log import SessionLog
from creor.util.hosts import HostPattern


@dataclass(frozen=True)
class SessionOptions:
    settings: Settings = field(default_factory=Settings)
    trust: Trust = field(default_factory=Trust)
    tools: ToolFilter = field(default_factory=ToolFilter)
    max_requests: int = 500
    allowed_hosts: tuple[HostPattern, ...] = ()
    model: Callable[[], ModelChoice] = ModelChoice  # An editor's choice may change at any time.
    may_use_drafts: bool = True
    reviews_drafts: bool = False  # A turn in a draft is followed by its review.
    draft_sets_policy: bool = True  # This is false if `--auto` names the policy for a draft.


def resumed_settings(log: SessionLog) -> Settings:
    """Return a session's last settings, except a choice to do without approvals or the sandbox.

    The user would not expect to find such a choice still in force days later.
    """
    last = log.settings
    policy = "smart" if last.policy == "bypass" else last.policy
    sandbox = None if last.sandbox == "danger-full-access" else last.sandbox
    return last.model_copy(update={"policy": policy, "sandbox": sandbox})
