"""The names for `workspace/executeCommand`."""

from enum import StrEnum


class EditorCommand(StrEnum):
    CHAT = "creor.chat"
    CANCEL = "creor.cancel"
    OPEN_CHAT = "creor.openChat"
    SEND = "creor.send"
    REOPEN = "creor.reopen"
    DECIDE = "creor.decide"
    UNDECIDE = "creor.undecide"
    ANSWER = "creor.answer"
    CHOOSE = "creor.choose"
    KEEP = "creor.keep"
    TAKE_BACK = "creor.takeBack"
    UNDO = "creor.undo"
    REDO = "creor.redo"
