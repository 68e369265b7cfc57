"""Leaves out the images that a model rejects, or that make a request too large.

Otherwise such an image would stay in the conversation, and make every later request fail.
"""

from dataclasses import replace

from creor.protocol.events import Notice
from creor.protocol.images import Image
from creor.protocol.messages import ChatItem, ModelRequest, Note, Prompt, Reply
from creor.providers.base import Provider, RequestRejected, RequestTooLarge, ShowEvent
from creor.providers.failures import mentions_images
from creor.util.text import plural

_REJECTED = "\n[An image is left out: this model cannot see it.]"
_TOO_LARGE = "\n[An image is left out: the request was too large. Look at fewer images at once.]"


class ImageFallback:
    """Wraps a provider, and sends a request again without its images if they are rejected.

    A later image is still tried, because the fault may have been in one file.
    """

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        # For each image that is left out, this holds what the model reads in its place.
        self._left_out: dict[Image, str] = {}

    async def reply(self, request: ModelRequest, show: ShowEvent) -> Reply:
        left_out = dict(self._left_out)
        notice = ""
        while True:
            sent = _without_images(request, left_out)
            try:
                reply = await self._provider.reply(sent, show)
                break
            except RequestTooLarge as refusal:
                images = _images_in(sent)
                if not images:
                    raise
                older_half = images[: (len(images) + 1) // 2]
                left_out |= dict.fromkeys(older_half, _TOO_LARGE)
                count = plural(len(left_out) - len(self._left_out), "earlier image")
                notice = f"The request was too large, so it went without {count}. {refusal}"
            except RequestRejected as rejection:
                images = _images_in(sent)
                if not images or not mentions_images(str(rejection)):
                    raise
                left_out |= dict.fromkeys(images, _REJECTED)
                notice = (
                    "The model rejected an image, so the request was sent again with no images. "
                    f"{rejection}"
                )
        # Only a reply proves that the images were at fault.
        self._left_out = left_out
        if notice:
            show(Notice(text=notice))
        return reply

    async def close(self) -> None:
        await self._provider.close()


def _images_in(request: ModelRequest) -> list[Image]:
    """Return the request's images, the oldest first."""
    images: list[Image] = []
    for item in request.items:
        if not isinstance(item, Reply):
            images += item.images
    return images


def _without_images(request: ModelRequest, left_out: dict[Image, str]) -> ModelRequest:
    if not left_out:
        return request
    return replace(request, items=[_item_without_images(item, left_out) for item in request.items])


def _item_without_images(item: ChatItem, left_out: dict[Image, str]) -> ChatItem:
    """Replace those of the item's images that are left out with a line of text."""
    if isinstance(item, Reply):
        return item
    placeholders = [left_out[image] for image in item.images if image in left_out]
    if not placeholders:
        return item
    kept = [image for image in item.images if image not in left_out]
    if isinstance(item, Prompt):
        return item.model_copy(update={"prompt": item.prompt + placeholders[0], "images": kept})
    if isinstance(item, Note):
        return item.model_copy(update={"text": item.text + placeholders[0], "images": kept})
    return item.model_copy(update={"output": item.output + placeholders[0], "images": kept})
