"""A prompt's content blocks as the user's message."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from acp import schema

from creor.agent.context.user_message import Excerpt, UserMessage, pasted_image
from creor.protocol.base import ConfigError
from creor.workspace.files.positions import path_of
from creor.workspace.files.workspace import Workspace

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
_LINES = re.compile(r"L(\d+)(?:[:-]L?(\d+))?")


def message_from(blocks: Sequence[Block], workspace: Workspace) -> UserMessage:
    words, images, excerpts = [], [], []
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
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as it):
                words.append(name := _name(it.uri, workspace))
                excerpts.append(Excerpt(name, it.text, path_of(it.uri)))
            case schema.EmbeddedResourceContentBlock(
                resource=schema.BlobResourceContents() as blob
            ):
                if path_of(blob.uri):
                    words.append(f'@"{_name(blob.uri, workspace)}"')
                else:
                    images.append(pasted_image(blob.blob))
            case _:
                raise ConfigError("Creor takes text, images and files, but no audio.")
    text = _joined(words)
    if images and not text.strip():
        text = "See the image."
    return UserMessage(text, images=images, excerpts=excerpts)


def _name(uri: str, workspace: Workspace) -> str:
    if not (path := path_of(uri)):
        return uri
    lines = _LINES.fullmatch(urlsplit(uri).fragment)
    return workspace.display(path) + (f":{lines[1]}-{lines[2] or lines[1]}" if lines else "")


def _joined(words: list[str]) -> str:
    """Editors cut a sentence into blocks at each mention, with or without the spaces."""
    text = ""
    for word in filter(None, words):
        text += " " * bool(text[-1:].strip() and word[0].strip()) + word
    return text
