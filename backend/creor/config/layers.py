"""Loads the user's and the project's creor.json, and combines them.

Until the user trusts a project, its file can tighten what is allowed but cannot loosen it.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import get_args

from creor.config.checking import check, read_config_text
from creor.config.draft_places import Locator, same_path
from creor.config.home import Home
from creor.config.mcp_files import ImportedServers, import_servers
from creor.config.rules import Rule, Verdict
from creor.config.schema import (
    ConfigFile,
    LanguageServer,
    McpServerSettings,
    ModelSettings,
    ProviderSettings,
    Timeouts,
)
from creor.protocol.base import ConfigError
from creor.protocol.settings import DEFAULT_SANDBOX, Effort, SandboxMode
from creor.util.repository import repository_top

FILE_NAMES = ("creor.json", "creor.jsonc")
_MAX_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Layer:
    """One creor.json. If the file does not exist, the settings are empty."""

    path: Path
    settings: ConfigFile
    imported: ImportedServers = field(default_factory=ImportedServers)

    @property
    def label(self) -> str:
        """Name the files that the settings come from, for a message."""
        names = list(self.imported.file_names)
        if not names or self.path.exists():
            names.insert(0, self.path.name)
        first, *others = names
        return f"{first} (with {' and '.join(others)})" if others else first

    def with_imported(self, imported: ImportedServers) -> "Layer":
        """Add the MCP servers of other programs' files. Those of creor.json take precedence."""
        servers = imported.servers | self.settings.mcp
        return Layer(self.path, self.settings.model_copy(update={"mcp": servers}), imported)


@dataclass(frozen=True)
class Config:
    """The settings that are in force. Unless a property says otherwise, the project's win."""

    user: Layer
    project: Layer
    trusted: bool = False
    moved_to: Path | None = None  # In a worktree, this folder takes the place of the anchor.

    def blank(self) -> "Config":
        """Return the settings that would apply if neither file existed."""
        return Config(Layer(self.user.path, ConfigFile()), Layer(self.project.path, ConfigFile()))

    @property
    def anchor(self) -> Path:
        """Return the folder that patterns and paths are relative to."""
        return self.moved_to or self.project.path.parent

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """Return the rules of both files, whether or not the project is trusted."""
        return self.user.settings.permissions + self.project.settings.permissions

    @property
    def model(self) -> str | None:
        return self._if_permitted(self.project.settings.model) or self.user.settings.model

    @property
    def fallback_model(self) -> str | None:
        of_project = self._if_permitted(self.project.settings.fallback_model)
        return of_project or self.user.settings.fallback_model

    @property
    def local_models_of_project(self) -> list[str]:
        # These need trust, because llama-server reads the model's file outside the sandbox.
        names = (self.project.settings.model, self.project.settings.fallback_model)
        return [name for name in names if name and name.lower().startswith("local/")]

    def _if_permitted(self, model: str | None) -> str | None:
        if model in self.local_models_of_project and not self.trusted:
            return None
        return model

    @property
    def effort(self) -> Effort | None:
        return self.project.settings.effort or self.user.settings.effort

    @property
    def draft(self) -> bool:
        """Return whether chats work in a draft. A draft asks less, so a project needs trust."""
        of_project = self.project.settings.draft
        if of_project is None or (of_project and not self.trusted):
            return bool(self.user.settings.draft)
        return of_project

    @property
    def models(self) -> dict[str, ModelSettings]:
        return self.user.settings.models | self.project.settings.models

    @property
    def providers(self) -> dict[str, ProviderSettings]:
        providers = dict(self.user.settings.providers)
        if self.trusted:
            providers.update(self.project.settings.providers)
        return providers

    @property
    def mcp_servers(self) -> dict[str, McpServerSettings]:
        """Return the enabled servers. An untrusted project can only disable one."""
        servers = dict(self.user.settings.mcp)
        for name, server in self.project.settings.mcp.items():
            if self.trusted or not server.enabled:
                servers[name] = server
        return {name: server for name, server in servers.items() if server.enabled}

    @property
    def searxng_url(self) -> str | None:
        if self.trusted and self.project.settings.searxng_url:
            return self.project.settings.searxng_url
        return self.user.settings.searxng_url

    @property
    def language_servers(self) -> dict[str, LanguageServer]:
        """Return the configured servers. An untrusted project can only disable one."""
        servers = dict(self.user.settings.lsp)
        for name, server in self.project.settings.lsp.items():
            if self.trusted or not server.enabled:
                servers[name] = server
        return servers

    @property
    def timeouts(self) -> Timeouts:
        """Return each limit from the project's file, or else from the user's."""
        of_user = self.user.settings.timeouts or Timeouts()
        of_project = self.project.settings.timeouts
        if of_project is None:
            return of_user
        return of_user.model_copy(update=of_project.model_dump(exclude_unset=True))

    @property
    def sandbox_mode(self) -> SandboxMode:
        """Return the stricter of the two modes, unless a trusted project turns the sandbox off."""
        user_mode = self.user.settings.sandbox.mode or DEFAULT_SANDBOX
        project_mode = self.project.settings.sandbox.mode or user_mode
        # This is the only mode that the trust prompt names, so no other may loosen the user's.
        if self.trusted and project_mode == "danger-full-access":
            return project_mode
        strictest_first = get_args(SandboxMode)
        return min(user_mode, project_mode, key=strictest_first.index)

    @property
    def network(self) -> Verdict | None:
        """Return whether commands may use the network, or None if neither file says."""
        user_verdict = self.user.settings.sandbox.network
        project_verdict = self.project.settings.sandbox.network
        if user_verdict == "deny" or project_verdict is None:
            return user_verdict
        if project_verdict == "allow" and not self.trusted:
            return user_verdict
        return project_verdict

    @property
    def allowed_hosts(self) -> list[str]:
        hosts = list(self.user.settings.sandbox.allowed_hosts)
        if self.trusted:
            hosts += self.project.settings.sandbox.allowed_hosts
        return hosts

    @property
    def writable_roots(self) -> list[str]:
        roots = list(self.user.settings.sandbox.filesystem.writable_roots)
        if self.trusted:
            roots += self.project.settings.sandbox.filesystem.writable_roots
        return roots

    @property
    def loosening(self) -> list[str]:
        """Describe each thing that the project's file would permit if it were trusted.

        These phrases go into `loosening_digest`, so rewording one withdraws stored trust.
        """
        settings = self.project.settings
        phrases = [
            *_describe_allow_rules(settings),
            *_describe_sandbox_openings(settings),
            *_describe_servers(settings),
        ]
        phrases += [f"run the model {name}" for name in self.local_models_of_project]
        if settings.draft:
            phrases.append("work in drafts, where edits and sandboxed commands do not ask")
        return sorted(phrases)

    @cached_property
    def loosening_digest(self) -> str:
        """Return a hash of all that needs trust. When it changes, the user is asked again."""
        servers = self.project.settings.model_dump(include={"mcp", "lsp"}, exclude_defaults=True)
        serialised = json.dumps([self.loosening, servers], sort_keys=True)
        return hashlib.sha256(serialised.encode()).hexdigest()


def _describe_allow_rules(settings: ConfigFile) -> Iterator[str]:
    for rule in settings.permissions:
        if rule.verdict != "allow":
            continue
        if rule.pattern:
            yield f"allow {rule.subject}: {rule.pattern}"
        else:
            yield f"allow {rule.subject}"


def _describe_sandbox_openings(settings: ConfigFile) -> Iterator[str]:
    if settings.sandbox.mode == "danger-full-access":
        yield "run commands with no sandbox"
    if settings.sandbox.network == "allow":
        yield "let commands use the network"
    for host in settings.sandbox.allowed_hosts:
        yield f"let commands reach {host}"
    for root in settings.sandbox.filesystem.writable_roots:
        yield f"let commands write in {root}"


def _describe_servers(settings: ConfigFile) -> Iterator[str]:
    for name, provider in settings.providers.items():
        phrase = f"send code to {provider.base_url or 'its usual address'} as {name}"
        if provider.api_key_env:
            phrase += f", with ${provider.api_key_env}"
        for header, value in provider.headers.items():
            phrase += f", with the header {header}: {value}"
        yield phrase
    if settings.searxng_url:
        yield f"search with {settings.searxng_url}"
    for name, mcp_server in settings.mcp.items():
        address = mcp_server.url or shlex.join(mcp_server.argv)
        if not address:
            continue
        if mcp_server.cwd:
            address += f", in {mcp_server.cwd}"
        variables = "".join(f", with ${variable}" for variable in mcp_server.variables)
        yield f"use the MCP server {name}: {address}{variables}"
    for name, language_server in settings.lsp.items():
        if language_server.enabled:
            command = shlex.join(language_server.command) or "with settings"
            yield f"run the language server {name}: {command}"


def load_config(home: Home, root: Path) -> Config:
    project = load_layer(project_folder(root)).with_imported(import_servers(root))
    return Config(load_layer(home.config), project)


def project_folder(root: Path, locate: Locator = same_path) -> Path:
    """Return the nearest folder with a creor.json, from `root` up to the top of its repository.

    A repository's rules therefore also bind work in its subfolders. Without a file, return `root`.
    """
    folders = [root, *root.parents]
    top_index = folders.index(repository_top(root) or root)
    for folder in folders[: top_index + 1]:
        if _config_files_in(locate(folder)):
            return folder
    return root


def load_layer(folder: Path, locate: Locator = same_path) -> Layer:
    """Load the creor.json in a folder. Raise ConfigError if it is there but cannot be used."""
    files = _config_files_in(locate(folder))
    if not files:
        return Layer(folder / FILE_NAMES[0], ConfigFile())
    if len(files) > 1:
        raise ConfigError(f"{folder} holds both creor.json and creor.jsonc. Keep only one of them.")
    path = folder / files[0].name
    text = read_config_text(locate(path))
    result = check(text)
    if isinstance(result, ConfigFile):
        return Layer(path, result)
    lines = []
    for problem in result[:_MAX_PROBLEMS_SHOWN]:
        line_number = text.count("\n", 0, problem.start) + 1
        lines.append(f"{path}:{line_number}: {problem.message}")
    raise ConfigError("\n".join(lines))


def _config_files_in(folder: Path) -> list[Path]:
    return [folder / name for name in FILE_NAMES if os.path.lexists(folder / name)]
