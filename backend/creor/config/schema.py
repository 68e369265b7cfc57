"""The shape of creor.json. The descriptions are what an editor shows."""

import re
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from creor.config.faults import Fault, Faults, unknown
from creor.config.rules import VERDICTS, Rule, Verdict, parse_table, pattern_fault
from creor.protocol.settings import Effort, SandboxMode
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, category_of, fold, pattern_kind

_OTHER_SPELLINGS = {"permission": "permissions", "env": "environment", "mcpservers": "mcp"}
WireFormat = Literal["chat", "responses", "messages"]
SERVER_NAME = re.compile(r"(?=.{1,32}$)[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")
BUILT_IN_SERVERS = (
    "ty", "typescript", "gopls", "rust-analyzer", "clangd",
    "zls", "dart", "ruby-lsp", "lua", "sourcekit",
)  # fmt: skip
_PATTERN_HELP: dict[str | None, str] = {
    "path": 'Patterns are paths, as in .gitignore: {"*.env": "deny"}.',
    "command": 'Patterns are commands: {"git diff *": "allow", "rm *": "deny"}.',
    "url": 'Patterns are hosts, or whole URLs if they hold `://`: {"*.example.com": "allow"}.',
    "name": "Patterns are names, and may hold `*`.",
    None: "",
}


def setting_named(key: str) -> str:
    """The folded name: `Permission` and `permissions` give the same."""
    return _OTHER_SPELLINGS.get(fold(key), fold(key))


class Section(BaseModel):
    """Takes its keys, and words from a fixed list, in any letter case."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("expected an object, in braces.")
        names = {fold(name): name for name in cls.model_fields}
        known: dict[str, Any] = {}
        faults = []
        for key, value in data.items():
            if not (name := names.get(setting_named(key))):
                if key != "$schema":
                    faults.append(Fault((key,), unknown(key, "setting", names.values()), True))
                continue
            if name in known:
                faults.append(Fault((key,), f"`{key}` is given twice.", True))
            if (words := _words(cls.model_fields[name].annotation)) and value is not None:
                value = str(value).lower()
                if value not in words:
                    faults.append(Fault((key,), unknown(value, f"choice of `{name}`", words)))
            known[name] = value
        if faults:
            raise Faults(*faults)
        return known


def _words(annotation: Any) -> tuple[str, ...]:
    options = (annotation, *get_args(annotation))
    return next((get_args(each) for each in options if get_origin(each) is Literal), ())


def _usable(pattern: str) -> str:
    if fault := pattern_fault(pattern, "path"):
        raise ValueError(fault)
    return pattern.strip()


PathText = Annotated[str, AfterValidator(_usable)]


class ProviderSettings(Section):
    base_url: str = Field(pattern=r"^https?://", description="Its address, usually ending in /v1.")
    api_key_env: str | None = Field(None, description="The variable that holds its key.")
    format: WireFormat | None = Field(
        None, description="Chat Completions, OpenAI's Responses or Anthropic's Messages."
    )


class Price(Section):
    input: float = Field(ge=0, description="US dollars for a million tokens.")
    output: float = Field(ge=0, description="US dollars for a million tokens.")
    cached: float | None = Field(None, ge=0, description="For input that is read from the cache.")


class ModelSettings(Section):
    context_tokens: int | None = Field(None, ge=2048, description="Compaction keeps below this.")
    price: Price | None = Field(None, description="For the cost that is shown.")


class Timeouts(Section):
    command_seconds: float = Field(120, gt=0, le=86_400, description="Unless a call sets one.")
    tool_seconds: float = Field(900, gt=0, le=86_400, description="The limit on any call.")
    model_seconds: float = Field(300, gt=0, le=3600, description="Of silence, before a retry.")
    language_server_seconds: float = Field(60, gt=0, le=3600, description="Then it is restarted.")


class LanguageServer(Section):
    command: list[str] = Field([], description="Its program and arguments. It speaks on stdio.")
    extensions: list[str] = Field([], description='The files that it is for, such as ".ex".')
    language_id: str | None = Field(None, description="LSP's name for their language.")
    environment: dict[str, str] = Field({}, description="More variables.")
    initialization: dict[str, Any] = Field({}, description="Its `initializationOptions`.")
    settings: dict[str, Any] = Field({}, description="The answers to `workspace/configuration`.")
    runs_project_code: bool | None = Field(None, description="False: it needs no trusted folder.")
    enabled: bool = True


def _complete(servers: dict[str, LanguageServer]) -> dict[str, LanguageServer]:
    for name, server in servers.items():
        is_whole = server.command and server.extensions
        if server.enabled and not is_whole and name not in BUILT_IN_SERVERS:
            known = ", ".join(BUILT_IN_SERVERS)
            raise ValueError(f"`{name}` needs a `command` and `extensions`, or be one of {known}.")
    return servers


class Filesystem(Section):
    writable_roots: list[PathText] = Field([], description="More folders where commands write.")
    denied_paths: list[PathText] = Field(
        [], description="Patterns that nothing may read or change."
    )


class SandboxSettings(Section):
    mode: SandboxMode | None = Field(None, description="`workspace-write` unless set.")
    network: Verdict | None = Field(
        None, description="`ask`, the default: none unless a card opens it. `deny`: never."
    )
    filesystem: Filesystem = Field(default_factory=Filesystem, description="What commands reach.")


_OAUTH_KEYS = ("client_id", "client_secret", "issuer", "scope", "redirect_uri")


class McpServerSettings(Section):
    type: Literal["local", "remote"] | None = Field(None, description="By default, as it looks.")
    command: list[str] = Field([], description="A local server's program and arguments.")
    environment: dict[str, str] = Field({}, description="Variables for a local server.")
    url: str | None = Field(None, pattern=r"^https?://", description="A remote server's address.")
    headers: dict[str, str] = Field({}, description="Sent to a remote server.")
    oauth: bool | dict[str, str] | None = Field(None, description="How to sign in to it.")
    enabled: bool = True

    @property
    def variables(self) -> list[str]:
        """Those of Creor's own that it is given, as `${NAME}`."""
        texts = " ".join([*self.environment.values(), *self.headers.values()])
        return sorted(set(VARIABLE.findall(texts)))

    @model_validator(mode="after")
    def _one_kind(self) -> "McpServerSettings":
        if bool(self.command) == bool(self.url) or self.type == ("local" if self.url else "remote"):
            raise ValueError("a local server has a `command`, and a remote one a `url`.")
        if isinstance(self.oauth, dict):
            if others := self.oauth.keys() - _OAUTH_KEYS:
                raise ValueError(unknown(min(others), "key of `oauth`", _OAUTH_KEYS))
            if "client_id" in self.oauth and "issuer" not in self.oauth:
                raise ValueError("a `client_id` needs the `issuer` that it is registered with.")
        return self


def _well_named(servers: dict[str, McpServerSettings]) -> dict[str, McpServerSettings]:
    for name in servers:  # it stands in `mcp__SERVER__TOOL`
        if not SERVER_NAME.fullmatch(name):
            raise ValueError(f"`{name}` must be up to 32 letters, digits and single `-` or `_`.")
    return servers


def _table_schema() -> dict[str, Any]:
    verdict: dict[str, Any] = {"enum": list(VERDICTS)}
    patterns: dict[str, Any] = {"type": "array", "items": {"type": "string"}}
    by_pattern: dict[str, Any] = {
        "type": "object",
        "properties": {
            **{each: patterns | {"description": f"Patterns to {each}."} for each in VERDICTS},
            "default": verdict | {"description": "Where no pattern matches."},
        },
        "additionalProperties": verdict,
    }

    def entry(subject: str, description: str) -> dict[str, Any]:
        kind = pattern_kind(subject)
        shape = {"anyOf": [verdict, by_pattern]} if kind else verdict
        return {**shape, "description": f"{description} {_PATTERN_HELP[kind]}".strip()}

    entries = {"*": entry("*", "The default, where no other rule speaks.")}
    for name, tools in CATEGORIES.items():
        members = "MCP servers and plugins" if name == "mcp" else ", ".join(tools)
        entries[name] = entry(name, f"A category: {members}.")
    for name in TOOL_NAMES:
        entries[name] = entry(name, f"A tool, in the category `{category_of(name)}`.")
    entries["read"] = entry("read", "Every way of reading: tools, searches and commands.")
    entries["edit"] = entry("edit", "Every way of changing files: tools and commands.")
    del entries["external-directory"]
    entries["external_directory"] = entry("external-directory", "Paths outside the workspace.")
    others = {"anyOf": [verdict, by_pattern]}
    return {"type": "object", "properties": entries, "additionalProperties": others}


class ConfigFile(Section):
    model: str | None = Field(None, description="PROVIDER/MODEL.")
    effort: Effort | None = Field(None, description="How long it thinks. By default, its own way.")
    models: dict[str, ModelSettings] = Field({}, description="Facts, by PROVIDER/MODEL.")
    providers: dict[str, ProviderSettings] = Field({}, description="More servers, by name.")
    permissions: Annotated[
        tuple[Rule, ...], PlainValidator(parse_table), WithJsonSchema(_table_schema())
    ] = Field(default_factory=tuple, description="What the agent may do: allow, ask or deny.")
    sandbox: SandboxSettings = Field(
        default_factory=SandboxSettings, description="How commands are confined."
    )
    mcp: Annotated[dict[str, McpServerSettings], AfterValidator(_well_named)] = Field(
        {}, description="MCP servers, by name."
    )
    searxng_url: str | None = Field(
        None, pattern=r"^https?://", description="A SearXNG instance, for `websearch`."
    )
    lsp: Annotated[dict[str, LanguageServer], AfterValidator(_complete)] = Field(
        {}, description="Language servers, by name: more of them, or changes to the built-in ones."
    )
    timeouts: Timeouts | None = Field(None, description="Limits on time, in seconds.")
