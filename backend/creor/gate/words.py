"""Turns nodes of the bash syntax tree into words, with their quoting taken off."""

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node


class Word(NamedTuple):
    text: str
    is_known: bool = True  # This is false if the text still holds a variable or a substitution.
    expands: bool = False  # A wildcard or braces may turn it into several words.


Words = tuple[Word, ...]


def source_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def word_of(node: "Node") -> Word:
    text = source_of(node)
    match node.type:
        case "word" | "number" | "variable_name":
            return _unquoted_word(text)
        case "raw_string":  # This is '...'.
            return Word(text[1:-1])
        case "ansi_c_string":  # This is $'...', which bash cuts off at a NUL.
            escaped = text[2:-1].encode("latin-1", "backslashreplace")
            return Word(escaped.decode("unicode_escape", "replace").partition("\0")[0])
        case "string":  # This is "...".
            is_known = all(child.type == "string_content" for child in node.named_children)
            return Word(re.sub(r'\\([$`"\\])', r"\1", text[1:-1]), is_known=is_known)
        case "concatenation" | "command_name":
            return _concatenated_word(node)
    return Word(text, is_known=not node.is_named and "$" not in text)


def roughly_split_commands(text: str, *, separators: str) -> list[Words]:
    """Split a line that the grammar cannot parse at `separators`, which is a regular expression."""
    commands = []
    for piece in re.split(separators, text):
        words = tuple(Word(word.strip("\"'")) for word in piece.split())
        if words:
            commands.append(words)
    return commands


def _unquoted_word(text: str) -> Word:
    without_escaped_characters = re.sub(r"\\.", "", text)
    return Word(
        re.sub(r"\\(.)", r"\1", text),
        is_known=not re.search("[$`]", without_escaped_characters),
        expands=bool(re.search(r"[*?\[]", without_escaped_characters)),
    )


def _concatenated_word(node: "Node") -> Word:
    parts = [word_of(child) for child in node.children]
    text = "".join(part.text for part in parts)
    has_brace_expansion = "," in text and any(source_of(child) == "{" for child in node.children)
    return Word(
        text,
        is_known=all(part.is_known for part in parts),
        expands=has_brace_expansion or any(part.expands for part in parts),
    )
