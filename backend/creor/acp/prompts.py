"""Builds the user's message from the content blocks of an ACP prompt."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from acp import schema

from creor.agent.context.user_message import Excerpt, UserMessage, pasted_image
from creor.protocol.base import ConfigError
from creor.workspace.files.positions import path_of
from creor.workspace.files.workspace import Workspace

PromptBlock = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
_LINE_RANGE = re.compile(r"L(\d+)(?:[:-]L?(\d+))?")  # This matches a fragment such as L3-L7.


def message_from(blocks: Sequence[PromptBlock], workspace: Workspace) -> UserMessage:
    words = []
    images = []
    excerpts = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ImageContentBlock():
                images.append(pasted_image(block.data))
            case schema.ResourceContentBlock():
                # As a mention, a file is read under the rules for reading.
                name = _name(block.uri, workspace)
                words.append(f'@"{name}"' if path_of(block.uri) else name)
            case schema.EmbeddedResourceContentBlock(
                resource=schema.TextResourceContents() as resource
            ):
                name = _name(resource.uri, workspace)
                words.append(name)
                excerpts.append(Excerpt(name, resource.text, path_of(resource.uri)))
            case schema.EmbeddedResourceContentBlock(
                resource=schema.BlobResourceContents() as blob
            ):
                if path_of(blob.uri):
                    words.append(f'@"{_name(blob.uri, workspace)}"')
                else:
                    images.append(pasted_image(blob.blob))
            case _:
                raise ConfigError(
                    "Creor takes text, images and files, but no audio. Type it instead."
                )
    text = _joined(words)
    if images and not text.strip():
        text = "See the image."
    return UserMessage(text, images=images, excerpts=excerpts)


def _name(uri: str, workspace: Workspace) -> str:
    """Return a file's name as a mention spells it, with its lines. Any other URI stays as it is."""
    path = path_of(uri)
    if not path:
        return uri
    name = workspace.display(path)
    line_range = _LINE_RANGE.fullmatch(urlsplit(uri).fragment)
    if not line_range:
        return name
    first, last = line_range.groups()
    return f"{name}:{first}-{last or first}"


def _joined(words: list[str]) -> str:
    """Editors cut a sentence into blocks at each mention, with or without the spaces."""
    text = ""
    for word in words:
        would_run_together = text[-1:].strip() and word[:1].strip()
        if would_run_together:
            text += " "
        text += word
    return text
