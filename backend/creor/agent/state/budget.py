"""How much fits into the model's context, and how much a turn has used."""

from dataclasses import dataclass, field

from creor.protocol.events import Usage

_MAX_RESULT_CHARS = 110_000
_MIN_RESULT_CHARS = 2_500
_RESULT_CHARS_PER_CONTEXT_TOKEN = 0.7


@dataclass
class ModelBudget:
    context_limit: int | None  # This is in tokens, or None while it is unknown.
    usage: Usage = field(default_factory=Usage)

    @property
    def max_result_chars(self) -> int:
        """Return the size limit of one result, which is about a fifth of a small context."""
        if not self.context_limit:
            return _MAX_RESULT_CHARS
        share = int(self.context_limit * _RESULT_CHARS_PER_CONTEXT_TOKEN)
        return min(_MAX_RESULT_CHARS, max(share, _MIN_RESULT_CHARS))
