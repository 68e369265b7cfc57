"""Makes edits at random places in source files: four kinds that tend to break code, and two not."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Mutation(NamedTuple):
    """Replaces one match of a pattern. The replacement may refer to the pattern's groups."""

    pattern: str
    replacement: str


class Edit(NamedTuple):
    kind: str
    name: str
    line: int
    before: str
    after: str


PYTHON = {
    "renamed export": Mutation(r"^(def|class) ([a-zA-Z]\w*)", r"\1 \2Renamed"),
    "new parameter": Mutation(r"^(def [a-z]\w*\(|    def [a-z]\w*\(self, )", r"\1seeded: int, "),
    "wrong type": Mutation(r"\) -> (str|int|bool):$", r") -> bytes:"),
    "removed import": Mutation(r"^from \S+ import [\w, ]+\n", ""),
    "comment": Mutation(r"^( +)(return )", r"\1# This is a comment.\n\1\2"),
    "new function": Mutation(r"\Z", r"\n\ndef seeded(value: int) -> int:\n    return value + 1\n"),
}
TYPESCRIPT = {
    "renamed export": Mutation(r"^(export (?:function|class|const|interface) \w+)", r"\1Renamed"),
    "new parameter": Mutation(
        r"^(export function \w+(?:<[^(\n]*>)?\()(?=.*\{$)", r"\1seeded: symbol, "
    ),
    "wrong type": Mutation(r"(?<=\w): (number|boolean|string)\b(?=[,;)])", ": symbol"),
    "removed import": Mutation(r"^import \{.*\} from .*;\n", ""),
    "comment": Mutation(r"^( +)(return )", r"\1// This is a comment.\n\1\2"),
    "new function": Mutation(r"\Z", r"\nexport const seeded = (value: number) => value + 1;\n"),
}
GO = {
    "renamed export": Mutation(r"^((?:func|type) [A-Z]\w*)", r"\1Renamed"),
    "new parameter": Mutation(r"^(func (?:\([^)]*\) )?\w+\()", r"\1seeded int, "),
    "wrong type": Mutation(r"\) (string|int|bool) \{$", ") []byte {"),
    "removed import": Mutation(r'^\t"[\w./-]+"\n', ""),
    "comment": Mutation(r"^(\t+)(return )", r"\1// This is a comment.\n\1\2"),
    "new function": Mutation(r"\Z", r"\nfunc Seeded(value int) int { return value + 1 }\n"),
}
RUST = {
    "renamed export": Mutation(r"^( *pub fn \w+)", r"\1_renamed"),
    "new parameter": Mutation(
        r"^( *pub fn \w+\((?:&self, |&mut self, |(?=\w+:)))", r"\1_seeded: u8, "
    ),
    "wrong type": Mutation(r"\) -> (bool|usize|char) \{$", ") -> String {"),
    "removed import": Mutation(r"^use .*;\n", ""),
    "comment": Mutation(r"^( +)(let )", r"\1// This is a comment.\n\1\2"),
    "new function": Mutation(r"\Z", r"\nfn _seeded(value: u8) -> u8 {\n    value / 2\n}\n"),
}
C = {
    "renamed export": Mutation(r"^(BROTLI_INTERNAL [\w* ]+ \w+)\(", r"\1Renamed("),
    "new parameter": Mutation(
        r"^((?:static|BROTLI_INTERNAL) [\w* ]+ \w+\()(?!void)", r"\1int seeded, "
    ),
    "wrong type": Mutation(r"^(  )(?:size_t|int|uint32_t)( \w+;)$", r"\1struct { int seeded; }\2"),
    "removed import": Mutation(r'^#include "[\w./]+"\n', ""),
    "comment": Mutation(r"^( +)(return .*;)$", r"\1/* This is a comment. */\n\1\2"),
    "new function": Mutation(
        r"^(#include <brotli/types.h>\n)", r"\1int BrotliSeeded(int value);\n"
    ),
}


def seeded_edits(
    root: Path, names: list[str], mutations: dict[str, Mutation], *, each: int, seed: int
) -> Iterator[Edit]:
    """Yield `each` edits of every kind, chosen evenly among all the places where it applies."""
    texts = {name: (root / name).read_bytes().decode() for name in sorted(names)}
    for kind, mutation in mutations.items():
        places = [
            (name, match)
            for name, text in texts.items()
            for match in re.finditer(mutation.pattern, text, re.MULTILINE)
        ]
        for name, match in random.Random(f"{seed} {kind}").sample(places, min(each, len(places))):
            text = texts[name]
            after = text[: match.start()] + match.expand(mutation.replacement) + text[match.end() :]
            yield Edit(kind, name, text.count("\n", 0, match.start()) + 1, text, after)
