"""The flags that choose a session's mode, policy, sandbox and machine."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:  # `creor --help` and `creor serve` must not wait for pydantic's import.
    from creor.protocol.settings import Policy, Settings
    from creor.util.hosts import HostPattern

_Level = Literal["read-only", "low", "medium", "high"]
Auto = Annotated[
    _Level | None, typer.Option(help="Choose what may run without approval.", case_sensitive=False)
]
FullAuto = Annotated[bool, typer.Option("--full-auto", help="The same as --auto medium.")]
Mode = Annotated[
    Literal["agent", "plan", "ask", "spec"],
    typer.Option(help="Only the agent mode changes anything.", case_sensitive=False),
]
Effort = Annotated[
    Literal["low", "medium", "high"] | None,
    typer.Option(help="Choose how long the model thinks.", case_sensitive=False),
]
Sandbox = Annotated[
    Literal["read-only", "workspace-write", "danger-full-access"] | None,
    typer.Option(help="Choose how commands are confined.", case_sensitive=False),
]
Yolo = Annotated[
    bool,
    typer.Option(
        "--dangerously-bypass-approvals-and-sandbox",
        "--yolo",
        help="Ask nothing, and use no sandbox. Only `deny` rules remain.",
    ),
]
RemoteHost = Annotated[
    str | None, typer.Option(metavar="ssh://HOST/PATH", help="Run in that folder, on that machine.")
]
AllowHost = Annotated[
    list[str] | None,
    typer.Option(metavar="HOST[:PORT]", help="Let commands reach this host. It can be repeated."),
]
TrustForRun = Annotated[bool, typer.Option("--trust", help="Trust creor.json for this run.")]

_POLICIES: "dict[str | None, Policy]" = {
    None: "smart",
    "read-only": "read-only",
    "low": "accept-edits",
    "medium": "full-access",
    "high": "high",
}


def settings_for(
    mode: Mode, *, auto: Auto, sandbox: Sandbox, yolo: bool, full_auto: bool = False
) -> "Settings":
    """Return the settings that these flags ask for. Contradictory flags are refused."""
    from creor.protocol.base import ConfigError
    from creor.protocol.settings import Settings

    if full_auto and auto not in (None, "medium"):
        raise ConfigError(f"--full-auto means --auto medium, which contradicts --auto {auto}.")
    wants_sandbox = sandbox not in (None, "danger-full-access")
    sets_limits = auto or full_auto or wants_sandbox
    if yolo and sets_limits:
        raise ConfigError("--yolo contradicts --auto, --full-auto and --sandbox. Give one of them.")
    if full_auto:
        auto = "medium"
    policy = "bypass" if yolo else _POLICIES[auto]
    return Settings(mode=mode, policy=policy, sandbox=sandbox)


def host_patterns(texts: list[str] | None) -> "tuple[HostPattern, ...]":
    from creor.protocol.base import ConfigError
    from creor.util.hosts import parse_host_pattern

    try:
        return tuple(map(parse_host_pattern, texts or []))
    except ValueError as error:
        raise ConfigError(f"--allow-host: {error}") from None
