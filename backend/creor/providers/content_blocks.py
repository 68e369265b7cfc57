"""Renders messages as lists of content blocks.

This is Anthropic's format, and the editor's models receive it too.
"""

from creor.protocol.images import Image
from creor.protocol.messages import Reply, ToolCall, ToolResult, ToolSpec
from creor.providers.history import Json, UserGroup, text_for_model


def render_tool(spec: ToolSpec) -> Json:
    return {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}


def render_message(message: Reply | UserGroup, *, with_thinking: bool = False) -> Json:
    if isinstance(message, Reply):
        return {"role": "assistant", "content": _reply_blocks(message, with_thinking)}
    content: list[Json] = []
    for item in message:
        if isinstance(item, ToolResult):
            content.append(_tool_result_block(item))
        else:
            content += _text_and_image_blocks(text_for_model(item), item.images)
    return {"role": "user", "content": content}


def _tool_result_block(result: ToolResult) -> Json:
    block: Json = {
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": _text_and_image_blocks(result.output, result.images),
    }
    if result.status == "error":
        block["is_error"] = True
    return block


def _text_and_image_blocks(text: str, images: list[Image]) -> list[Json]:
    if not text.strip():
        text = "[Empty.]"  # The server rejects a blank text block.
    blocks: list[Json] = [{"type": "text", "text": text}]
    for image in images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
        blocks.append({"type": "image", "source": source})
    return blocks


def _reply_blocks(reply: Reply, with_thinking: bool) -> list[Json]:
    calls = map(_tool_use_block, reply.calls)
    stored_blocks = reply.extra.get("blocks")
    if with_thinking and stored_blocks:
        # A stored `tool_use` block only marks the place of the next call.
        blocks = [next(calls) if block["type"] == "tool_use" else block for block in stored_blocks]
    else:
        blocks = [{"type": "text", "text": reply.text}, *calls]
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _tool_use_block(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.valid_name, "input": call.input}
