"""The commands that show or change a session's settings, such as `/mode` and `/model`."""

from creor.agent.state.session_state import SessionState
from creor.config.faults import unknown
from creor.protocol.base import ConfigError
from creor.protocol.settings import MEANINGS

_DEFAULT = "default"
CHOICES = MEANINGS | {
    "effort": MEANINGS["effort"] | {_DEFAULT: "What creor.json or the model decides"}
}


def show_or_change(session: SessionState, *, command: str, field_name: str, word: str) -> str:
    choices = CHOICES[field_name]
    word = word.lower()
    if not word:
        current = _current_value(session, field_name)
        return f"The {field_name} is {current}. /{command} takes {', '.join(choices)}."
    if word not in choices:
        raise ConfigError(unknown(word, field_name, choices))
    _change(session, field_name, word)
    return f"The {field_name} is now {word}. {choices[word]}."


def switch_spec(session: SessionState, words: str) -> str | None:
    """Turn Spec mode on or off. Any other words are a task, which starts a turn in that mode."""
    word = words.lower()
    if word not in ("", "on", "off"):
        return None
    mode = "agent" if word == "off" else "spec"
    return show_or_change(session, command="mode", field_name="mode", word=mode)


def switch_model(session: SessionState, name: str) -> str:
    if not name:
        current = _current_value(session, "model")
        return f"The model is {current}. /model takes PROVIDER/MODEL, or {_DEFAULT}."
    if name == _DEFAULT:
        name = session.model_choice().default_model or _DEFAULT
    else:
        # This raises if the name has no provider that Creor knows.
        session.project.selector(session.model_choice()).split(name)
    _change(session, "model", name)
    return f"The model is now {_current_value(session, 'model')}."


def _current_value(session: SessionState, field_name: str) -> str:
    if value := getattr(session.permissions.settings, field_name):
        return str(value)
    if field_name == "sandbox":
        return session.project.config().sandbox_mode
    return "the default"


def _change(session: SessionState, field_name: str, word: str) -> None:
    value = None if word == _DEFAULT else word
    session.permissions.change(session.permissions.settings.model_copy(update={field_name: value}))
