"""The schema of creor.json. Editors show the descriptions of its fields as hover text."""

import re
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from creor.config.faults import Fault, FaultsError, repeated_key, unknown
from creor.config.permissions_schema import permissions_schema
from creor.config.rules import Rule, Verdict, parse_table, pattern_problem
from creor.protocol.settings import Effort, SandboxMode
from creor.protocol.tool_names import normalize_name
from creor.util.hosts import parse_host_pattern
from creor.util.variables import variables_in

_KEY_ALIASES = {"permission": "permissions", "env": "environment", "mcpservers": "mcp"}
WireFormat = Literal["chat", "responses", "messages"]
SERVER_NAME = re.compile(r"(?=.{1,32}$)[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
BUILT_IN_SERVERS = (
    "ty", "typescript", "gopls", "rust-analyzer", "clangd", "jdtls",
    "zls", "dart", "ruby-lsp", "lua", "sourcekit", "ruff", "eslint", "cargo",
)  # fmt: skip


def normalise_key(key: str) -> str:
    """Return the form in which keys are compared, so that `Permission` means `permissions`."""
    folded = normalize_name(key)
    return _KEY_ALIASES.get(folded, folded)


class Section(BaseModel):
    """An object in creor.json. Its keys, and values from a fixed list, may be in any case."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise_entries(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("This must be an object, written in braces.")
        field_names = {normalize_name(name): name for name in cls.model_fields}
        entries: dict[str, Any] = {}
        faults = []
        for key, value in data.items():
            name = field_names.get(normalise_key(key))
            if name is None:
                if key != "$schema":
                    message = unknown(key, "setting", field_names.values())
                    faults.append(Fault((key,), message, on_key=True))
                continue
            if name in entries:
                faults.append(Fault((key,), repeated_key(key), on_key=True))
            choices = _literal_choices(cls.model_fields[name].annotation)
            if choices and value is not None:
                value = str(value).lower()
                if value not in choices:
                    faults.append(Fault((key,), unknown(value, f"choice of `{name}`", choices)))
            entries[name] = value
        if faults:
            raise FaultsError(*faults)
        return entries


def _literal_choices(annotation: Any) -> tuple[str, ...]:
    """Return the values of a `Literal` type, which may be optional. Other types have none."""
    for candidate in (annotation, *get_args(annotation)):
        if get_origin(candidate) is Literal:
            return get_args(candidate)
    return ()


def _check_path_pattern(pattern: str) -> str:
    if problem := pattern_problem(pattern, "path"):
        raise ValueError(problem)
    return pattern.strip()


PathText = Annotated[str, AfterValidator(_check_path_pattern)]
HostText = Annotated[str, AfterValidator(lambda text: str(parse_host_pattern(text)))]


class ProviderSettings(Section):
    base_url: str | None = Field(
        None,
        pattern=r"^https?://",
        description="The address of the provider's API, which usually ends in /v1. "
        "A provider that Creor knows by name needs none.",
    )
    headers: dict[str, str] = Field(
        {},
        description="Extra headers for each request. A value may hold ${VAR} or ${VAR:-default}.",
    )
    api_key_env: str | None = Field(
        None, description="The environment variable that holds the API key."
    )
    format: WireFormat | None = Field(
        None, description="The API: Chat Completions, OpenAI's Responses or Anthropic's Messages."
    )


class Price(Section):
    input: float = Field(ge=0, description="The price of a million tokens, in US dollars.")
    output: float = Field(ge=0, description="The price of a million tokens, in US dollars.")
    cached: float | None = Field(
        None, ge=0, description="The price of a million input tokens that are cached."
    )


class ModelSettings(Section):
    context_tokens: int | None = Field(
        None,
        ge=2048,
        description="The size of the context window. Compaction keeps the chat below it.",
    )
    price: Price | None = Field(
        None, description="The prices from which the cost of a chat is calculated."
    )


class Timeouts(Section):
    command_seconds: float = Field(
        120,
        gt=0,
        le=86_400,
        description="How long a command may run, unless the call sets its own limit.",
    )
    tool_seconds: float = Field(900, gt=0, le=86_400, description="How long any tool call may run.")
    model_seconds: float = Field(
        300,
        gt=0,
        le=3600,
        description="How long the model may be silent before the request is retried.",
    )
    language_server_seconds: float = Field(
        60,
        gt=0,
        le=3600,
        description="How long a language server may take to answer before it is restarted.",
    )


class LanguageServer(Section):
    command: list[str] = Field(
        [], description="The program and its arguments. The server must communicate over stdio."
    )
    extensions: list[str] = Field(
        [], description='The file extensions that the server handles, such as ".ex".'
    )
    language_id: str | None = Field(None, description="The LSP language identifier of those files.")
    environment: dict[str, str] = Field(
        {}, description="Extra environment variables for the server."
    )
    initialization: dict[str, Any] = Field(
        {}, description="The `initializationOptions` that the server is sent."
    )
    settings: dict[str, Any] = Field({}, description="The answers to `workspace/configuration`.")
    runs_project_code: bool | None = Field(
        None, description="Set this to false if the server may run in a folder that is not trusted."
    )
    enabled: bool = True


def _check_language_servers(servers: dict[str, LanguageServer]) -> dict[str, LanguageServer]:
    for name, server in servers.items():
        if not server.enabled or name in BUILT_IN_SERVERS:
            continue
        if not server.command or not server.extensions:
            raise ValueError(
                f"`{name}` needs a `command` and `extensions`, because it is not built in."
                f" The built-in servers are {', '.join(BUILT_IN_SERVERS)}."
            )
    return servers


class Filesystem(Section):
    writable_roots: list[PathText] = Field(
        [], description="Extra folders in which commands may write."
    )
    denied_paths: list[PathText] = Field(
        [], description="Patterns for paths that no tool or command may read or change."
    )


class SandboxSettings(Section):
    mode: SandboxMode | None = Field(
        None, description="What commands may change. The default is `workspace-write`."
    )
    network: Verdict | None = Field(
        None,
        description="Whether commands may use the network. With `ask`, the default, they need"
        " approval for each host. With `deny`, they never may.",
    )
    allowed_hosts: list[HostText] = Field(
        [],
        description='Hosts that commands may reach without approval, such as "pypi.org" or'
        ' "*.example.com:443". "localhost:PORT" is your own service on that port.',
    )
    filesystem: Filesystem = Field(
        default_factory=Filesystem, description="Which paths commands may read and change."
    )


_OAUTH_KEYS = ("client_id", "client_secret", "issuer", "scope", "redirect_uri")


def _as_words(command: Any) -> Any:
    return [command] if isinstance(command, str) else command


def _allow_env(schema: dict[str, Any]) -> None:
    """Keep editors from marking `env`, which is how servers' own pages spell `environment`."""
    schema["properties"]["env"] = schema["properties"]["environment"]


class McpServerSettings(Section):
    model_config = ConfigDict(json_schema_extra=_allow_env)

    type: Literal["local", "stdio", "remote", "http", "streamable-http", "sse"] | None = Field(
        None, description="By default, a server with a `url` is remote, and any other is local."
    )
    command: Annotated[
        list[str], BeforeValidator(_as_words, json_schema_input_type=list[str] | str)
    ] = Field([], description="A local server's program, alone or in a list with its arguments.")
    args: list[str] = Field([], description="Arguments that follow the `command`.")
    cwd: str | None = Field(None, description="The folder in which a local server starts.")
    environment: dict[str, str] = Field({}, description="Environment variables for a local server.")
    url: str | None = Field(
        None, pattern=r"^(https?://|\$\{)", description="A remote server's address."
    )
    headers: dict[str, str] = Field(
        {}, description="HTTP headers that are sent to a remote server."
    )
    oauth: bool | dict[str, str] | None = Field(
        None, description="How to sign in to a remote server."
    )
    enabled: bool = True

    @property
    def argv(self) -> list[str]:
        return self.command + self.args

    @property
    def variables(self) -> list[str]:
        """Return the variables of Creor's environment that the server is given as `${NAME}`."""
        texts = [*self.environment.values(), *self.headers.values(), *self.argv]
        texts += [self.url or "", self.cwd or ""]
        if isinstance(self.oauth, dict):
            texts += self.oauth.values()
        return sorted({name for text in texts for name in variables_in(text)})

    @model_validator(mode="after")
    def _check_consistency(self) -> "McpServerSettings":
        if not self.enabled and not self.command and not self.url:
            return self  # This only switches off a server that another file defines.
        has_both_or_neither = bool(self.command) == bool(self.url)
        is_local_type = self.type in ("local", "stdio")
        contradicts_type = self.type is not None and is_local_type == bool(self.url)
        if has_both_or_neither or contradicts_type:
            raise ValueError("Give a local server only a `command`, and a remote one only a `url`.")
        if isinstance(self.oauth, dict):
            if unknown_keys := self.oauth.keys() - _OAUTH_KEYS:
                raise ValueError(unknown(min(unknown_keys), "key of `oauth`", _OAUTH_KEYS))
            if "client_id" in self.oauth and "issuer" not in self.oauth:
                raise ValueError("A `client_id` needs the `issuer` that it is registered with.")
        return self


def valid_server_name(name: str) -> str:
    """Return a name that creor.json would allow, or "" if nothing of `name` can be used."""
    if SERVER_NAME.fullmatch(name):
        return name
    words = re.findall("[A-Za-z0-9]+", name)
    return "-".join(words)[:32].rstrip("-")


def _check_mcp_names(servers: dict[str, McpServerSettings]) -> dict[str, McpServerSettings]:
    """Refuse a name that would not fit into a tool name of the form `mcp__SERVER__TOOL`."""
    for name in servers:
        if not SERVER_NAME.fullmatch(name):
            raise ValueError(
                f"`{name}` is not a valid server name. Use up to 32 letters and digits, which a"
                " single `-` or `_` may separate."
            )
    return servers


class ConfigFile(Section):
    model: str | None = Field(None, description="The model to use, written as PROVIDER/MODEL.")
    fallback_model: str | None = Field(
        None, description="The model that finishes a turn when the usual one is down."
    )
    effort: Effort | None = Field(
        None,
        description="How much the model reasons. If this is not set, the model's default applies.",
    )
    draft: bool | None = Field(
        None,
        description="Whether chats work in a draft, where edits and sandboxed commands do not ask.",
    )
    models: dict[str, ModelSettings] = Field(
        {}, description="The context size and prices of models, by PROVIDER/MODEL."
    )
    providers: dict[str, ProviderSettings] = Field(
        {}, description="Extra model providers, by name."
    )
    permissions: Annotated[
        tuple[Rule, ...], PlainValidator(parse_table), WithJsonSchema(permissions_schema())
    ] = Field(default_factory=tuple, description="What the agent may do: allow, ask or deny.")
    sandbox: SandboxSettings = Field(
        default_factory=SandboxSettings, description="How the sandbox confines commands."
    )
    mcp: Annotated[dict[str, McpServerSettings], AfterValidator(_check_mcp_names)] = Field(
        {}, description="MCP servers, by name."
    )
    searxng_url: str | None = Field(
        None, pattern=r"^https?://", description="A SearXNG instance, for `websearch`."
    )
    lsp: Annotated[dict[str, LanguageServer], AfterValidator(_check_language_servers)] = Field(
        {}, description="Language servers, by name: more of them, or changes to the built-in ones."
    )
    timeouts: Timeouts | None = Field(None, description="Time limits, in seconds.")
