"""Converts what an MCP server returns into text and images for the model."""

import json
from typing import Any

from creor.addons.mcp.base import McpResult
from creor.protocol.images import MAX_IMAGE_BYTES, Image, image_from

_MAX_IMAGES = 8


def result_of_call(blocks: list[Any], structured: Any) -> McpResult:
    """Convert a tool's result. Its structured data is added unless the text already holds it."""
    result = result_from(blocks)
    texts = [block.text for block in blocks if hasattr(block, "text")]
    if structured is not None and not _repeats(structured, texts):
        data = json.dumps(structured, ensure_ascii=False)
        result.text = f"{result.text}\n{data}" if result.text else data
    return result


def _repeats(structured: Any, texts: list[str]) -> bool:
    if not texts:
        return False
    values = [_parsed(text) for text in texts]
    if structured in values:
        return True
    # Servers wrap a value that is no object in one, and give a list as one text for each item.
    if isinstance(structured, dict) and len(structured) == 1:
        [wrapped] = structured.values()
        return wrapped in [*texts, *values, texts, values]
    return False


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def result_from(blocks: list[Any]) -> McpResult:
    """Convert MCP content blocks, or the contents of a resource, to text and images."""
    texts: list[str] = []
    images: list[Image] = []
    for block in blocks:
        content = getattr(block, "resource", block)  # A block may embed a resource.
        text = getattr(content, "text", None)
        base64_data = getattr(content, "data", None) or getattr(content, "blob", None)
        if text is not None:
            texts.append(text)
        elif not base64_data:
            texts.append(f"[A resource for mcp_resources to read: {getattr(content, 'uri', '')}]")
        elif len(images) < _MAX_IMAGES and (image := image_from(base64_data)):
            images.append(image)
            texts.append("[An image is attached.]")
        else:
            media_type = content.mime_type or "binary data"
            size = len(base64_data) * 3 // 4
            texts.append(
                f"[Left out: {media_type} of {size:,} bytes. "
                f"Only images up to {MAX_IMAGE_BYTES:,} bytes are passed on.]"
            )
    return McpResult("\n".join(texts), images)
