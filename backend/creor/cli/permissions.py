"""Runs `creor explain`, `creor trust` and `creor grants`, which are about what the agent may do."""

from pathlib import Path

from creor.cli.current_folder import current_consent, current_gate, current_root
from creor.cli.terminal import printable
from creor.config.faults import unknown
from creor.config.home import find_home
from creor.config.layers import load_config
from creor.protocol import effects
from creor.protocol.base import ConfigError
from creor.protocol.settings import Settings
from creor.protocol.tool_names import EDITING_TOOLS, SHELLS, TOOL_NAMES, pattern_kind, tool_named
from creor.protocol.tool_traits import OUTSIDE_PREFIXES
from creor.workspace.files.paths import resolve


def explain(tool_name: str, target: str, *, settings: Settings, trust: bool) -> None:
    """Print how a call of the tool on `target` would be judged, and why."""
    tool = tool_named(tool_name)
    if not tool:
        raise ConfigError(unknown(tool_name, "tool", TOOL_NAMES))
    gate = current_gate(settings, trust=trust, probe_sandbox=tool in SHELLS)
    ruling = gate.judge(tool, _effects_of(tool, target, gate.root))
    lines = [f"{ruling.verdict} {ruling.reason}"]
    if ruling.verdict == "ask" and ruling.grants:
        remembered = ", ".join(grant.describe() for grant in ruling.grants)
        lines.append(f"Always would remember: {remembered}")
    if gate.config.loosening and not gate.config.trusted:
        lines.append(f"{gate.config.project.label} is not trusted, so it can only tighten.")
    print(printable("\n".join(lines)))


def _effects_of(tool: str, target: str, root: Path) -> list[effects.Effect]:
    """Return the effects that a real call of the tool on `target` would declare."""
    kind = pattern_kind(tool)
    if kind in ("command", "url") and not target.strip():
        raise ConfigError(f"`{tool}` needs a target. Give a {kind} after the tool's name.")
    if kind == "command":
        return [effects.RunCommand(target, root)]
    if kind == "url":
        return _effects_on_url(tool, target)
    if kind == "path":
        return _effects_on_path(tool, resolve(target or ".", root))
    if tool.startswith(OUTSIDE_PREFIXES):
        return [effects.UseTool(tool.removeprefix("mcp__"))]
    return [effects.UseTool(target)]


def _effects_on_url(tool: str, target: str) -> list[effects.Effect]:
    if tool != "webfetch":
        return [effects.ReachUrl(target)]
    # This imports httpx, which is slow.
    from creor.addons.web.fetching import evidently_private_address, parse_url

    url = parse_url(target)
    if address := evidently_private_address(url):
        return [effects.ReachUrl(str(url)), effects.ReachPrivate(str(url), address)]
    return [effects.ReachUrl(str(url))]


def _effects_on_path(tool: str, path: Path) -> list[effects.Effect]:
    if tool == "external-directory":
        return [effects.EnterFolder(path)]
    if tool not in EDITING_TOOLS:
        return [effects.ReadPath(path)]
    if tool == "write" and not path.exists():
        return [effects.ChangePath(path)]
    return [effects.ReadPath(path), effects.ChangePath(path)]


def trust(*, revoke: bool) -> None:
    root = current_root()
    if revoke:
        current_consent().revoke_trust()
        print(printable(f"{root} is no longer trusted."))
        return
    config = load_config(find_home(), root)
    current_consent().trust(config)
    print(printable("\n  ".join([f"Trusted {root}.", *config.loosening])))


def grants(ids_to_revoke: list[str]) -> None:
    """Revoke these grants, or list all grants if none is named."""
    consent = current_consent()
    known = {grant.id: grant for grant in consent.load().grants}
    if ids_to_revoke == ["all"]:
        ids_to_revoke = list(known)
    for grant_id in ids_to_revoke:
        if grant_id not in known:
            raise ConfigError(f"There is no grant {grant_id}. `creor grants` lists them.")

    def print_grant(grant_id: str, prefix: str = "") -> None:
        grant = known[grant_id]
        line = f"{prefix}{grant_id}  {grant.tool}  {grant.describe()}"
        print(printable(line.replace("\n", "\\n")))

    if not known:
        print("Nothing is remembered for this folder.")
    elif ids_to_revoke:
        consent.revoke(ids_to_revoke)
        for grant_id in ids_to_revoke:
            print_grant(grant_id, prefix="Revoked ")
    else:
        for grant_id in known:
            print_grant(grant_id)
