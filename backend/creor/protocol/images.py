"""Images as providers take them. The type comes from the bytes, since a wrong one is refused."""

import base64
import re
from contextlib import suppress

from creor.protocol.base import Model

MAX_IMAGE_BYTES = 3_750_000  # This is 5 MB in base64, the lowest limit among the providers.
_STARTS = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class Image(Model):
    media_type: str
    base64: str


def image_type(data: bytes) -> str | None:
    for media_type, start in _STARTS.items():
        if re.match(start, data, re.DOTALL):
            return media_type
    return None


def image_of(data: bytes) -> Image | None:
    """Return None if the data is no image, or is too large."""
    media_type = image_type(data)
    if len(data) > MAX_IMAGE_BYTES or media_type is None:
        return None
    return Image(media_type=media_type, base64=base64.b64encode(data).decode())


def image_from(encoded: str) -> Image | None:
    """Decode an image from base64. Return None if it is invalid, or too large."""
    if len(encoded) >= 2 * MAX_IMAGE_BYTES:
        return None
    with suppress(ValueError):
        return image_of(base64.b64decode(encoded))
    return None
