"""Separates reasoning that a model writes between tags, such as `<think>`, from its answer."""

from collections.abc import Callable

_OPENING_TAGS = ("<think>", "<thinking>", "<thought>")


class ThinkingTagSplitter:
    """Sorts streamed text into reasoning and answer. A tag may arrive in several pieces.

    Only a tag at the very start opens reasoning, because an answer may well be about such tags.
    """

    def __init__(
        self, on_reasoning: Callable[[str], None], on_answer: Callable[[str], None]
    ) -> None:
        self._on_reasoning = on_reasoning
        self._on_answer = on_answer
        self._held = ""  # This text may be the start of a tag.
        self._closing_tag = ""  # This is set while the reasoning lasts.
        self._had_reasoning = False
        self._is_answering = False

    def feed(self, text: str) -> None:
        if self._is_answering:
            self._on_answer(text)
            return
        self._held += text
        if not self._closing_tag:
            self._read_start()
        if self._closing_tag:
            self._read_reasoning()

    def end(self) -> None:
        if self._closing_tag:
            self._on_reasoning(self._held)
        elif self._held.strip():
            self._on_answer(self._held)
        self._held = ""

    def _read_start(self) -> None:
        start = self._held.lstrip()
        for tag in _OPENING_TAGS:
            if start.startswith(tag):
                self._closing_tag = tag.replace("<", "</")
                self._had_reasoning = True
                self._held = start.removeprefix(tag)
                return
        if any(tag.startswith(start) for tag in _OPENING_TAGS):
            return
        self._is_answering = True
        self._on_answer(start if self._had_reasoning else self._held)
        self._held = ""

    def _read_reasoning(self) -> None:
        reasoning, closing_tag, rest = self._held.partition(self._closing_tag)
        if closing_tag:
            self._on_reasoning(reasoning)
            self._closing_tag = ""
            self._held = ""
            self.feed(rest)
            return
        last_tag_start = reasoning.rfind("<")
        self._held = ""
        if last_tag_start >= 0 and self._closing_tag.startswith(reasoning[last_tag_start:]):
            self._held = reasoning[last_tag_start:]
            reasoning = reasoning[:last_tag_start]
        self._on_reasoning(reasoning)
