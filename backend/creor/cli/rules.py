"""The commands that show and change what the agent may do: explain, config, trust and grants."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from creor.cli.terminal import printable
from creor.config.consent import ConsentStore
from creor.config.faults import unknown
from creor.config.home import find_home
from creor.config.layers import Config, load_config
from creor.config.places import Places
from creor.gate.verdicts import Gate
from creor.protocol import effects
from creor.protocol.base import ConfigError
from creor.protocol.settings import Settings
from creor.protocol.tool_names import EDITING_TOOLS, SHELLS, TOOL_NAMES, pattern_kind, tool_named
from creor.protocol.tool_traits import OUTSIDE_PREFIXES
from creor.sandbox.support import find_support
from creor.workspace.files.paths import resolve


def _here() -> Path:
    return Path.cwd().resolve()


def _consent() -> ConsentStore:
    return ConsentStore(find_home(), _here())


def current_config(*, trust: bool = False) -> Config:
    config = load_config(find_home(), _here())
    recorded = _consent().load().trusted_digest == config.loosening_digest
    return replace(config, trusted=trust or recorded)


def gate_here(settings: Settings, *, trust: bool, for_a_command: bool = False) -> Gate:
    places, config = Places(_here(), find_home()), current_config(trust=trust)
    works = for_a_command and find_support(places.root, places.home).works
    return Gate(places, config, settings, tuple(_consent().load().grants), works)


def explain(spelling: str, target: str, settings: Settings, *, trust: bool) -> None:
    if not (tool := tool_named(spelling)):
        raise ConfigError(unknown(spelling, "tool", TOOL_NAMES))
    gate = gate_here(settings, trust=trust, for_a_command=tool in SHELLS)
    ruling = gate.judge(tool, _effects(tool, target, gate.root))
    lines = [f"{ruling.verdict} {ruling.reason}"]
    if ruling.verdict == "ask" and ruling.grants:
        lines += [f"Always would remember: {', '.join(g.describe() for g in ruling.grants)}"]
    if gate.config.loosening and not gate.config.trusted:
        lines += [f"{gate.config.project.path.name} is not trusted, so it can only tighten."]
    print(printable("\n".join(lines)))


def _effects(tool: str, target: str, root: Path) -> list[effects.Effect]:
    kind = pattern_kind(tool)
    if kind in ("command", "url") and not target.strip():
        raise ConfigError(f"`{tool}` needs a target: a {kind}.")
    if kind == "command":
        return [effects.RunCommand(target, root)]
    if kind == "url":
        return [effects.ReachUrl(target)]
    if kind != "path":
        is_outside = tool.startswith(OUTSIDE_PREFIXES)
        return [effects.UseTool(tool.removeprefix("mcp__") if is_outside else target)]
    path = resolve(target or ".", root)
    if tool == "external-directory":
        return [effects.EnterFolder(path)]
    changes: list[effects.Effect] = [effects.ChangePath(path)] * (tool in EDITING_TOOLS)
    reads = not changes or tool != "write" or path.exists()
    return [effects.ReadPath(path), *changes] if reads else changes


def _described(config: Config) -> dict[str, Any]:
    layers = (config.user, config.project)
    ignored = [] if config.trusted else config.loosening
    return {
        "model": config.model,
        "providers": {name: each.model_dump() for name, each in config.providers.items()},
        "permissions": {
            str(layer.path): [
                str(rule).replace('"', "")
                for rule in layer.settings.permissions
                if config.trusted or layer is config.user or rule.verdict != "allow"
            ]
            for layer in layers
            if layer.settings.permissions
        },
        "sandbox": {
            "mode": config.sandbox_mode,
            "network": config.network or "ask",
            "writable_roots": config.writable_roots,
            "denied_paths": [p for o in layers for p in o.settings.sandbox.filesystem.denied_paths],
        },
        # By name alone: their variables and headers can hold keys.
        "mcp": sorted(config.mcp_servers),
        "lsp": {name: each.enabled for name, each in config.language_servers.items()},
        "timeouts": config.timeouts.model_dump(),
        "ignored_until_trusted": ignored,
    }


def _changed(value: Any, default: Any) -> Any:
    if not (isinstance(value, dict) and default):
        return value
    return {
        key: _changed(each, default[key]) for key, each in value.items() if each != default[key]
    }


def show_config(*, only_changes: bool, trust: bool) -> None:
    config = current_config(trust=trust)
    shown = _described(config)
    if only_changes:
        shown = _changed(shown, _described(config.blank()))
    print(printable(json.dumps(shown, indent=2, ensure_ascii=False)))


def trust(*, revoke: bool) -> None:
    if revoke:
        _consent().trust("revoked")
        print(printable(f"{_here()} is no longer trusted."))
        return
    config = load_config(find_home(), _here())
    _consent().trust(config.loosening_digest)
    print(printable("\n  ".join([f"Trusted {_here()}.", *config.loosening])))


def grants(revoked: list[str]) -> None:
    known = {grant.id: grant for grant in _consent().load().grants}
    ids = list(known) if revoked == ["all"] else revoked
    if missing := [each for each in ids if each not in known]:
        raise ConfigError(f"There is no grant {missing[0]}. `creor grants` lists them.")
    if ids:
        _consent().revoke(ids)
    for each in ids or known:
        line = f"{each}  {known[each].tool}  {known[each].describe()}".replace("\n", "\\n")
        print(printable("Revoked " * bool(ids) + line))
    if not known:
        print("Nothing is remembered for this folder.")
