"""The user's and the project's creor.json together. An untrusted project can only tighten."""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from creor.config.checking import MAX_CHARS, check
from creor.config.home import Home
from creor.config.rules import Verdict
from creor.config.schema import (
    ConfigFile,
    LanguageServer,
    McpServerSettings,
    ModelSettings,
    ProviderSettings,
    Timeouts,
)
from creor.protocol.base import ConfigError
from creor.protocol.decoding import decode
from creor.protocol.settings import DEFAULT_SANDBOX, Effort, SandboxMode
from creor.util.repository import repository_top

FILE_NAMES = ("creor.json", "creor.jsonc")


@dataclass(frozen=True)
class Layer:
    path: Path
    settings: ConfigFile


@dataclass(frozen=True)
class Config:
    user: Layer
    project: Layer
    trusted: bool = False
    moved_to: Path | None = None  # the anchor's place in a worktree

    def blank(self) -> "Config":
        """As with no files."""
        return Config(Layer(self.user.path, ConfigFile()), Layer(self.project.path, ConfigFile()))

    @property
    def anchor(self) -> Path:
        """The folder from which patterns and paths count."""
        return self.moved_to or self.project.path.parent

    @property
    def model(self) -> str | None:
        own = self.project.settings.model if self.trusted or not self._runs_own_model else None
        return own or self.user.settings.model

    @property
    def _runs_own_model(self) -> bool:
        """llama-server reads the model's file outside the sandbox."""
        return (self.project.settings.model or "").lower().startswith("local/")

    @property
    def effort(self) -> Effort | None:
        return self.project.settings.effort or self.user.settings.effort

    @property
    def models(self) -> dict[str, ModelSettings]:
        return self.user.settings.models | self.project.settings.models

    @property
    def providers(self) -> dict[str, ProviderSettings]:
        own = self.project.settings.providers if self.trusted else {}
        return self.user.settings.providers | own

    @property
    def mcp_servers(self) -> dict[str, McpServerSettings]:
        own = {n: s for n, s in self.project.settings.mcp.items() if self.trusted or not s.enabled}
        return {name: each for name, each in (self.user.settings.mcp | own).items() if each.enabled}

    @property
    def searxng_url(self) -> str | None:
        own = self.project.settings.searxng_url if self.trusted else None
        return own or self.user.settings.searxng_url

    @property
    def language_servers(self) -> dict[str, LanguageServer]:
        own = self.project.settings.lsp.items()
        return self.user.settings.lsp | {n: s for n, s in own if self.trusted or not s.enabled}

    @property
    def timeouts(self) -> Timeouts:
        return self.project.settings.timeouts or self.user.settings.timeouts or Timeouts()

    @property
    def sandbox_mode(self) -> SandboxMode:
        users = self.user.settings.sandbox.mode or DEFAULT_SANDBOX
        own = self.project.settings.sandbox.mode or users
        # Only an opening that the trust prompt names may be looser than the user's own choice.
        if self.trusted and own == "danger-full-access":
            return own
        return min(users, own, key=get_args(SandboxMode).index)

    @property
    def network(self) -> Verdict | None:
        """None where no file speaks of it."""
        users, own = self.user.settings.sandbox.network, self.project.settings.sandbox.network
        ignored = users == "deny" or (own == "allow" and not self.trusted)
        return users if ignored else own or users

    @property
    def writable_roots(self) -> list[str]:
        layers = (self.user, self.project)[: 1 + self.trusted]
        return [root for each in layers for root in each.settings.sandbox.filesystem.writable_roots]

    @property
    def loosening(self) -> list[str]:
        """What the project's file would permit if it were trusted."""
        settings, sandbox = self.project.settings, self.project.settings.sandbox
        allows = [rule for rule in settings.permissions if rule.verdict == "allow"]
        return sorted(
            [f"allow {rule.subject}" + f": {rule.pattern}" * bool(rule.pattern) for rule in allows]
            + [
                f"send code to {p.base_url} as {name}"
                + f", with ${p.api_key_env}" * bool(p.api_key_env)
                for name, p in settings.providers.items()
            ]
            + [f"run the model {settings.model}"] * self._runs_own_model
            + [f"search with {settings.searxng_url}"] * bool(settings.searxng_url)
            + ["run commands with no sandbox"] * (sandbox.mode == "danger-full-access")
            + ["let commands use the network"] * (sandbox.network == "allow")
            + [f"let commands write in {root}" for root in sandbox.filesystem.writable_roots]
            + [
                f"use the MCP server {name}: {server.url or shlex.join(server.command)}"
                + "".join(f", with ${each}" for each in server.variables)
                for name, server in settings.mcp.items()
            ]
            + [
                f"run the language server {name}: {shlex.join(server.command) or 'with settings'}"
                for name, server in settings.lsp.items()
                if server.enabled
            ]
        )

    @property
    def loosening_digest(self) -> str:
        servers = self.project.settings.model_dump(include={"mcp", "lsp"}, exclude_defaults=True)
        facts = json.dumps([self.loosening, servers], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()


def load_config(home: Home, root: Path) -> Config:
    return Config(load_layer(home.config), load_layer(project_folder(root)))


def project_folder(root: Path) -> Path:
    """Where the project's file is. A repository's rules also bind work in its subfolders."""
    folders = [root, *root.parents]
    depth = folders.index(repository_top(root) or root)
    with_file = (
        each for each in folders[: depth + 1] if any(os.path.lexists(each / n) for n in FILE_NAMES)
    )
    return next(with_file, root)


def load_layer(folder: Path) -> Layer:
    found = [folder / name for name in FILE_NAMES if os.path.lexists(folder / name)]
    if not found:
        return Layer(folder / FILE_NAMES[0], ConfigFile())
    if len(found) > 1:
        raise ConfigError(f"{folder} holds both creor.json and creor.jsonc. Keep one.")
    [path] = found
    if not path.is_file():
        raise ConfigError(f"{path} is not a file.")
    try:
        with path.open("rb") as file:
            text = decode(file.read(4 * MAX_CHARS + 4)).text
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from error
    if text is None:
        raise ConfigError(f"{path} is not a text file.")
    result = check(text)
    if isinstance(result, ConfigFile):
        return Layer(path, result)
    lines = (f"{path}:{text.count(chr(10), 0, p.start) + 1}: {p.message}" for p in result[:10])
    raise ConfigError("\n".join(lines))
