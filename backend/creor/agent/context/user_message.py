"""A message from the user, with the selection, images and excerpts that go with it."""

from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.state.turn import Turn
from creor.protocol.base import ConfigError
from creor.protocol.host import EditorDiagnostics
from creor.protocol.images import MAX_IMAGE_BYTES, Image, image_from
from creor.protocol.messages import MAX_PROMPT_CHARS, Prompt
from creor.util.ids import new_id
from creor.util.text import plural

MAX_IMAGES = 8
SELECTION_CHARS = 20_000
_IN_PLACE = (
    "The user waits for this edit in the editor. Make it now with the file tools, and change other "
    "places only where it needs that. Run no commands, and end with one sentence at most."
)


@dataclass(frozen=True)
class EditorFocus:
    """Where the user is in the editor. Lines count from 1."""

    path: Path
    first_line: int = 0
    last_line: int = 0
    selection: str = ""

    def label(self, name: str) -> str:
        if not self.selection:
            return name
        if self.last_line > self.first_line:
            return f"{name}:{self.first_line}-{self.last_line}"
        return f"{name}:{self.first_line}"

    def describe(self, name: str, *, may_read: bool) -> str:
        cursor = f", at line {self.first_line}" if self.first_line else ""
        if not (self.selection and may_read):
            return f"The user has {name} open{cursor}."
        text = f"The user has selected {self.label(name)}:\n{self.selection[:SELECTION_CHARS]}"
        if len(self.selection) > SELECTION_CHARS:
            text += "\n[The selection goes on.]"
        return text


@dataclass(frozen=True)
class Excerpt:
    """Text that the editor sends along. If it is from a file, the rules for reading apply."""

    name: str
    text: str
    path: Path | None

    def describe(self, turn: Turn) -> str:
        if self.path and not turn.permissions.gate.may_read(self.path):
            return f"The user attached {self.name}. The rules for reading keep its text back."
        text = turn.fit_for_model(self.text)
        return f"The user attached {self.name}:\n{text}"


@dataclass(frozen=True)
class UserMessage:
    text: str
    focus: EditorFocus | None = None
    images: list[Image] = field(default_factory=list)
    resends: Prompt | None = None  # This earlier message's selection and images are sent again.
    problems: EditorDiagnostics | None = None  # `@problems` attaches these.
    terminal: str | None = None  # `@terminal` attaches this.
    excerpts: list[Excerpt] = field(default_factory=list)
    attachments: list[Path] = field(default_factory=list)  # These are attached as mentions are.
    # The message asks for an edit of the focused file, which is reviewed whatever the policy is.
    edits_in_place: bool = False
    id: str = field(default_factory=new_id)

    def __post_init__(self) -> None:
        if not self.text.strip() or len(self.text) > MAX_PROMPT_CHARS:
            raise ConfigError(f"The prompt is empty, or over {MAX_PROMPT_CHARS:,} characters.")
        if len(self.images) > MAX_IMAGES:
            raise ConfigError(f"A message takes {MAX_IMAGES} images at most.")

    def as_prompt(self, turn: Turn) -> Prompt:
        """Return the record that the log keeps of this message."""
        labels = []
        context = []
        images = self.images
        if self.resends:
            labels.append(self.resends.attached)
            context.append(self.resends.context)
            images = self.resends.images + self.images
        elif self.focus:
            name = turn.project.workspace.display(self.focus.path)
            may_read = turn.permissions.gate.may_read(self.focus.path)
            labels.append(self.focus.label(name))
            context.append(self.focus.describe(name, may_read=may_read))
        if self.edits_in_place:
            context.append(_IN_PLACE)
        labels += [excerpt.name for excerpt in self.excerpts]
        context += [excerpt.describe(turn) for excerpt in self.excerpts]
        if self.images:
            labels.append(plural(len(self.images), "image"))
        return Prompt(
            turn=turn.identity.id,
            prompt=self.text,
            attached=", ".join(label for label in labels if label),
            context=turn.redact("\n\n".join(part for part in context if part)),
            images=images,
        )


def pasted_image(encoded: str) -> Image:
    if image := image_from(encoded):
        return image
    raise ConfigError(
        f"An image must be a PNG, JPEG, GIF or WebP file of up to {MAX_IMAGE_BYTES:,} bytes."
    )
