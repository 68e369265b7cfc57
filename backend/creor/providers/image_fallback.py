"""Leaves out the images that a model rejects.

Otherwise such an image would stay in the conversation, and make every later request fail.
"""

from dataclasses import replace

from creor.protocol.events import Notice
from creor.protocol.images import Image
from creor.protocol.messages import ChatItem, ModelRequest, Note, Prompt, Reply
from creor.providers.base import Provider, RequestRejected, ShowEvent
from creor.providers.failures import mentions_images

_PLACEHOLDER = "\n[An image is left out: this model cannot see it.]"


class ImageFallback:
    """Wraps a provider, and sends a request again without its images if they are rejected.

    A later image is still tried, because the fault may have been in one file.
    """

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._rejected_images: set[Image] = set()

    async def reply(self, request: ModelRequest, show: ShowEvent) -> Reply:
        try:
            return await self._provider.reply(_without_images(request, self._rejected_images), show)
        except RequestRejected as rejection:
            images = _images_in(request)
            sent_no_images = images <= self._rejected_images
            if sent_no_images or not mentions_images(str(rejection)):
                raise
            reply = await self._provider.reply(_without_images(request, images), show)
            self._rejected_images |= images
            notice = "The model rejected an image, so the request was sent again with no images."
            show(Notice(text=f"{notice} {rejection}"))
            return reply

    async def close(self) -> None:
        await self._provider.close()


def _images_in(request: ModelRequest) -> set[Image]:
    images: set[Image] = set()
    for item in request.items:
        if not isinstance(item, Reply):
            images.update(item.images)
    return images


def _without_images(request: ModelRequest, images: set[Image]) -> ModelRequest:
    if not images:
        return request
    return replace(request, items=[_item_without_images(item, images) for item in request.items])


def _item_without_images(item: ChatItem, images: set[Image]) -> ChatItem:
    """If the item holds any of these images, replace all of its images with a line of text."""
    if isinstance(item, Reply) or images.isdisjoint(item.images):
        return item
    if isinstance(item, Prompt):
        return item.model_copy(update={"prompt": item.prompt + _PLACEHOLDER, "images": []})
    if isinstance(item, Note):
        return item.model_copy(update={"text": item.text + _PLACEHOLDER, "images": []})
    return item.model_copy(update={"output": item.output + _PLACEHOLDER, "images": []})
