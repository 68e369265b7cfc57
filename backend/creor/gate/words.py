"""The words of a shell command, with their quoting taken off."""

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node


class Word(NamedTuple):
    text: str
    is_known: bool = True  # false where it holds a variable or a substitution, left as written
    expands: bool = False  # into several words, by a wildcard or braces


def source_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def word_of(node: "Node") -> Word:
    text = source_of(node)
    match node.type:
        case "word" | "number" | "variable_name":
            unescaped = re.sub(r"\\.", "", text)
            expands = bool(re.search(r"[*?\[]", unescaped))
            return Word(re.sub(r"\\(.)", r"\1", text), not re.search("[$`]", unescaped), expands)
        case "raw_string":
            return Word(text[1:-1])
        case "ansi_c_string":
            escaped = text[2:-1].encode("latin-1", "backslashreplace")
            return Word(escaped.decode("unicode_escape", "replace").partition("\0")[0])
        case "string":
            is_known = all(child.type == "string_content" for child in node.named_children)
            return Word(re.sub(r'\\([$`"\\])', r"\1", text[1:-1]), is_known)
        case "concatenation" | "command_name":
            parts = [word_of(child) for child in node.children]
            joined = "".join(part.text for part in parts)
            braces = any(source_of(child) == "{" for child in node.children) and "," in joined
            return Word(
                joined,
                all(part.is_known for part in parts),
                braces or any(part.expands for part in parts),
            )
    return Word(text, is_known=not node.is_named and "$" not in text)
