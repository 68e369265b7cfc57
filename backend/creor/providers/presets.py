"""Lists the providers that Creor knows by name, in the order in which it looks for one."""

from dataclasses import dataclass

from creor.config.schema import WireFormat

# These two providers have no preset, because they have no address of their own.
EDITOR = "vscode"  # The editor provides these models.
LOCAL = "local"  # Creor runs these models itself.


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str
    # This environment variable overrides `base_url`.
    url_variable: str | None = None
    # This environment variable holds the API key.
    key_variable: str | None = None
    # A local server has no default model. It is asked which models it has.
    default_model: str | None = None
    # If this is true, `url_variable` usually names only the server, so "/v1" is added to it.
    adds_v1: bool = False
    # None means Chat Completions, except at OpenAI's own address, where it means Responses.
    format: WireFormat | None = None
    # The price list knows the provider by this name.
    vendor: str | None = None


PRESETS = {
    "anthropic": Preset(
        label="Anthropic",
        base_url="https://api.anthropic.com/v1",
        url_variable="ANTHROPIC_BASE_URL",
        key_variable="ANTHROPIC_API_KEY",
        default_model="claude-opus-5-5",
        adds_v1=True,
        format="messages",
        vendor="anthropic",
    ),
    "openai": Preset(
        label="OpenAI",
        base_url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variable="OPENAI_API_KEY",
        default_model="gpt-6.2-sol",
        vendor="openai",
    ),
    "gemini": Preset(
        label="Google Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable="GEMINI_API_KEY",
        default_model="gemini-flash-latest",
        vendor="google",
    ),
    "openrouter": Preset(
        label="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_variable="OPENROUTER_API_KEY",
        default_model="openrouter/auto",
        vendor="openrouter",
    ),
    "deepseek": Preset(
        label="DeepSeek",
        base_url="https://api.deepseek.com",
        key_variable="DEEPSEEK_API_KEY",
        default_model="deepseek-flash",
        vendor="deepseek",
    ),
    "mistral": Preset(
        label="Mistral",
        base_url="https://api.mistral.ai/v1",
        key_variable="MISTRAL_API_KEY",
        default_model="mistral-medium-latest",
        vendor="mistral",
    ),
    "ollama": Preset(
        label="Ollama",
        base_url="http://127.0.0.1:11434/v1",
        url_variable="OLLAMA_HOST",
        adds_v1=True,
    ),
    "lmstudio": Preset(
        label="LM Studio",
        base_url="http://127.0.0.1:1234/v1",
        url_variable="LMSTUDIO_BASE_URL",
        adds_v1=True,
    ),
    "llama-server": Preset(
        label="llama-server",
        base_url="http://127.0.0.1:8080/v1",
        url_variable="LLAMA_SERVER_BASE_URL",
        adds_v1=True,
    ),
}

# These environment variables hold secrets, whatever the configuration says.
KEY_VARIABLES = frozenset(
    {"EXA_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"}
    | {preset.key_variable for preset in PRESETS.values() if preset.key_variable}
)
