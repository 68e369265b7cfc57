"""Runs `creor config`, which prints the settings in force."""

import json
from typing import Any

from creor.cli.current_folder import current_config
from creor.cli.terminal import printable
from creor.config.layers import Config


def show_config(*, only_changes: bool, trust: bool) -> None:
    config = current_config(trust=trust)
    shown = _as_json(config)
    if only_changes:
        shown = _without_defaults(shown, _as_json(config.blank()))
    print(printable(json.dumps(shown, indent=2, ensure_ascii=False)))


def _as_json(config: Config) -> dict[str, Any]:
    denied_paths: list[str] = []
    for layer in (config.user, config.project):
        denied_paths += layer.settings.sandbox.filesystem.denied_paths
    return {
        "model": config.model,
        "fallback_model": config.fallback_model,
        "effort": config.effort,
        "models": {
            name: each.model_dump(exclude_none=True) for name, each in config.models.items()
        },
        "providers": {name: provider.model_dump() for name, provider in config.providers.items()},
        "permissions": _rules_by_file(config),
        "sandbox": {
            "mode": config.sandbox_mode,
            "network": config.network or "ask",
            "allowed_hosts": config.allowed_hosts,
            "writable_roots": config.writable_roots,
            "denied_paths": denied_paths,
        },
        # Only the servers' names are shown, since their variables and headers can hold keys.
        "mcp": sorted(config.mcp_servers),
        "lsp": {name: server.enabled for name, server in config.language_servers.items()},
        "draft": config.draft,
        "searxng_url": config.searxng_url,
        "timeouts": config.timeouts.model_dump(),
        "ignored_until_trusted": [] if config.trusted else config.loosening,
    }


def _rules_by_file(config: Config) -> dict[str, list[str]]:
    """Return the rules in force. The `allow` rules of an untrusted project are not."""
    by_file = {}
    for layer in (config.user, config.project):
        if not layer.settings.permissions:
            continue
        may_allow = config.trusted or layer is config.user
        by_file[str(layer.path)] = [
            str(rule).replace('"', "")
            for rule in layer.settings.permissions
            if may_allow or rule.verdict != "allow"
        ]
    return by_file


def _without_defaults(value: Any, default: Any) -> Any:
    """Drop, at every depth, the keys whose values are the same as in `default`."""
    if not isinstance(value, dict) or not default:
        return value
    return {
        key: _without_defaults(item, default[key])
        for key, item in value.items()
        if item != default[key]
    }
