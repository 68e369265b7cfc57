"""Creates the provider for an endpoint."""

from creor.protocol.host import EditorModels
from creor.providers.anthropic import AnthropicProvider
from creor.providers.base import Endpoint, Provider
from creor.providers.editor import EditorProvider
from creor.providers.format_fallback import FormatFallback
from creor.providers.image_fallback import ImageFallback
from creor.providers.presets import EDITOR
from creor.providers.responses import ResponsesProvider


def connect(endpoint: Endpoint, editor: EditorModels | None) -> Provider:
    return ImageFallback(_provider_for(endpoint, editor))


def _provider_for(endpoint: Endpoint, editor: EditorModels | None) -> Provider:
    if endpoint.provider == EDITOR and editor:
        return EditorProvider(endpoint, editor)
    if endpoint.format == "messages":
        return AnthropicProvider(endpoint)
    if endpoint.format == "responses":
        return ResponsesProvider(endpoint)
    return FormatFallback(endpoint)
