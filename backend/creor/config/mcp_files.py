"""Reads the MCP servers that a project lists for other programs, in `.mcp.json` and for VS Code.

Creor does not own these files, so a mistake in one costs only the server that it is in.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from creor.config.checking import faults_in, parse, read_config_text
from creor.config.draft_places import Locator, same_path
from creor.config.schema import McpServerSettings, normalise_key, valid_server_name
from creor.protocol.base import ConfigError

MCP_FILE_NAMES = (".vscode/mcp.json", ".mcp.json")  # If both name a server, the later one wins.
_KNOWN_KEYS = {normalise_key(name) for name in McpServerSettings.model_fields}
_DESCRIPTIVE_KEYS = ("description", "gallery", "name", "version")


@dataclass
class ImportedServers:
    """The servers that were found, and a sentence for the user about all that was left out."""

    servers: dict[str, McpServerSettings] = field(default_factory=dict)
    file_names: list[str] = field(default_factory=list)  # These files list at least one server.
    problems: list[str] = field(default_factory=list)


def import_servers(root: Path, locate: Locator = same_path) -> ImportedServers:
    imported = ImportedServers()
    for file_name in MCP_FILE_NAMES:
        path = root / file_name
        if not os.path.lexists(locate(path.parent) / path.name):
            continue
        try:
            entries = _read_entries(locate(path))
        except ConfigError as error:
            imported.problems.append(f"{file_name} is ignored. {error}")
            continue
        if entries:
            imported.file_names.append(file_name)
        imported.servers |= _servers_from(entries, file_name, imported.problems)
    return imported


def _read_entries(path: Path) -> dict[str, Any]:
    text = read_config_text(path)
    if not text.strip():
        return {}
    parsed = parse(text)
    if isinstance(parsed, list):
        line_number = text.count("\n", 0, parsed[0].start) + 1
        raise ConfigError(f"Line {line_number}: {parsed[0].message}")
    data = parsed.data
    if isinstance(data, dict):
        entries = data.get("mcpServers", data.get("servers"))
        if isinstance(entries, dict):
            return entries
        if entries is None and data.keys() <= {"$schema", "inputs"}:
            return {}
    raise ConfigError('It must list its servers in an object named "mcpServers" or "servers".')


def _servers_from(
    entries: dict[str, Any], file_name: str, problems: list[str]
) -> dict[str, McpServerSettings]:
    """Return the usable servers of one file, and add to `problems` what is wrong with the rest."""
    servers = {}
    for given_name, entry in entries.items():
        subject = f"The MCP server {given_name} in {file_name}"
        name = valid_server_name(given_name)
        if not name or name in servers:
            problems.append(f"{subject} is ignored. Give it its own name, of letters and digits.")
            continue
        if not isinstance(entry, dict):
            problems.append(f"{subject} is ignored. It must be an object, written in braces.")
            continue
        known, unknown_keys = _split_keys(entry)
        try:
            servers[name] = McpServerSettings.model_validate(known)
        except ValidationError as error:
            problems.append(f"{subject} is ignored. {next(faults_in(error)).message}")
            continue
        if unknown_keys:
            problems.append(f"{subject} has keys that Creor ignores: {', '.join(unknown_keys)}.")
    return servers


def _split_keys(entry: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the settings that Creor knows, and the keys that only other programs act on."""
    known: dict[str, Any] = {}
    unknown_keys = []
    for key, value in entry.items():
        if key == "disabled":
            known["enabled"] = not value
        elif key == "env" and isinstance(value, dict):
            # VS Code also takes numbers here, and null for a variable that is not set.
            known[key] = {name: str(text) for name, text in value.items() if text is not None}
        elif normalise_key(key) in _KNOWN_KEYS:
            known[key] = value
        elif value and key not in _DESCRIPTIVE_KEYS:
            unknown_keys.append(key)
    return known, unknown_keys
