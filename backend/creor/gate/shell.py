"""Takes a shell command apart into the simple commands and redirections that it holds."""

import os
import re
import shlex
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from creor.gate import wrappers
from creor.gate.words import Word, source_of, word_of
from creor.protocol.base import CreorError
from creor.util.links import real

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_COMMANDS = 2_000
MAX_NESTED_SCRIPTS = 8
_NO_FILES = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution", "pipeline")
_CHANGES_MEANING = ("function_definition", "for_statement", "c_style_for_statement")


@dataclass(eq=False)
class SimpleCommand:
    assignments: list[str]
    words: wrappers.Words
    workdir: Path | None  # None after a `cd` to an unknown place
    pipeline: list["SimpleCommand"]  # all that stands in the same one, itself included
    is_unknown: bool = False  # what it runs cannot be told beforehand
    other_spellings: set[str] = field(default_factory=set)

    @cached_property
    def text(self) -> str:
        """What an `allow` pattern is tried on."""
        texts = [word.text for word in self.words]
        program = [shlex.quote(text) if " " in text else text for text in texts[:1]]
        return " ".join([*self.assignments, *program, *texts[1:]])

    @cached_property
    def spellings(self) -> set[str]:
        return {self.text, *wrappers.spellings(self.words), *self.other_spellings}


@dataclass(frozen=True)
class Redirection:
    path: Path | None  # None where it cannot be told beforehand
    writes: bool


@dataclass
class Script:
    commands: list[SimpleCommand] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    is_plain: bool = True  # it defines no function and no loop variable


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _parse(text: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_bash()).parse(text.encode(errors="replace")).root_node


def analyse(text: str, workdir: Path) -> Script:
    script = Script()
    _Reader(script, workdir, 0).read(text, None)
    return script


def located(word: Word, workdir: Path | None) -> Path | None:
    text = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", word.text))
    if (not word.is_known and re.search("[$`(]", text)) or not (workdir or os.path.isabs(text)):
        return None
    return real(os.path.join(workdir or "", text))


Pipeline = list[SimpleCommand] | None


class _Reader:
    def __init__(self, script: Script, workdir: Path | None, depth: int) -> None:
        if depth > MAX_NESTED_SCRIPTS:
            raise CreorError(f"The command nests scripts over {MAX_NESTED_SCRIPTS} deep.")
        self._script, self._workdir, self._depth = script, workdir, depth
        # By command node: its redirections, which the grammar hangs on a statement above it.
        self._redirects: dict[int, list[Node]] = {}

    def read(self, text: str, pipeline: Pipeline) -> None:
        root = _parse(text)
        self._walk(root, pipeline)
        if root.has_error:  # bash may understand what the grammar does not
            for piece in re.split(r"[;&|\n(){}`]+", text):
                if words := tuple(Word(each.strip("\"'")) for each in piece.split()):
                    self._add([], words, None).is_unknown = True
        # The grammar takes a word that is continued on the next line for two.
        if (joined := re.sub(r"(?<=[^\s\\])(\\\n)+(?=\S)", "", text)) != text:
            self._nested().read(joined, pipeline)

    def _nested(self) -> "_Reader":
        return _Reader(self._script, self._workdir, self._depth + 1)

    def _walk(self, root: "Node", outer: Pipeline) -> None:
        """With a stack, since a long `&&` list is a deep tree. A path on it ends a subshell."""
        stack: list[tuple[Node | Path | None, Pipeline]] = [(root, outer)]
        while stack:
            node, pipeline = stack.pop()
            if node is None or isinstance(node, Path):
                self._workdir = node
                continue
            if node.type in _OWN_SHELL:
                stack.append((self._workdir, None))
            if pipeline is None and _starts_pipeline(node):
                pipeline = []
            stack += [(child, pipeline) for child in reversed(self._visit(node, pipeline))]

    def _visit(self, node: "Node", pipeline: Pipeline) -> "list[Node]":
        """Returns the children that are still to be visited."""
        self._script.is_plain &= node.type not in _CHANGES_MEANING
        match node.type:
            case "command":
                self._command(node, pipeline)
                return [part for child in node.named_children for part in _inside(child)]
            case "declaration_command" | "unset_command" | "variable_assignments":
                self._add([], tuple(Word(source_of(each)) for each in node.children), pipeline)
                return [part for child in node.named_children for part in _inside(child)]
            case "variable_assignment":
                self._add([source_of(node)], (), pipeline)
            case "redirected_statement":
                last = node.child_by_field_name("body")
                while last and last.type != "command" and last.named_children:
                    last = last.named_children[-1]
                if last:
                    self._redirects[last.id] = node.named_children[1:]
            case "file_redirect":
                self._redirection(node)
            case "heredoc_redirect":
                if not re.search(r"""['"\\]""", _child_text(node, "heredoc_start")):
                    self._substitutions(_child_text(node, "heredoc_body"))
                return [child for child in node.named_children if child.type != "heredoc_body"]
            case "word" | "regex" if "`" in source_of(node):  # as in ${name:-`command`}
                self._substitutions(source_of(node))
        return node.named_children

    def _substitutions(self, text: str) -> None:
        """In text that the shell expands, where the grammar misses some."""
        if re.search(r"(?<!\\)(\$\(|`)", text):
            quoted = _parse('x="' + text.replace('"', "'") + '"')
            if quoted.has_error:
                self._add([], (Word(text, is_known=False),), None)
            for part in [part for child in quoted.named_children for part in _inside(child)]:
                self._nested()._walk(part, None)

    def _command(self, node: "Node", pipeline: Pipeline) -> None:
        redirects = node.children_by_field_name("redirect") + self._redirects.get(node.id, [])
        parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
        for redirect in redirects:  # in `rm >log -r f`, the grammar gives `-r f` to `>`
            parts += redirect.children_by_field_name("destination")[1:]
            parts += redirect.children_by_field_name("argument")
        assignments = [source_of(c) for c in node.children if c.type == "variable_assignment"]
        fed = [text for redirect in redirects if (text := _fed_text(redirect)) is not None]
        self._add(assignments, tuple(map(word_of, parts)), pipeline, fed)

    def _add(
        self,
        assignments: list[str],
        words: wrappers.Words,
        pipeline: Pipeline,
        fed: list[str] | None = None,
    ) -> SimpleCommand:
        if len(self._script.commands) >= MAX_COMMANDS:
            raise CreorError(f"The command holds over {MAX_COMMANDS:,} commands. Use a script.")
        pipeline = [] if pipeline is None else pipeline
        command = SimpleCommand(assignments, words, self._workdir, pipeline)
        pipeline.append(command)
        self._script.commands.append(command)
        if not (innermost := wrappers.layers(words)[-1]):
            return command
        program, inner = innermost[0], wrappers.inner(innermost)
        command.is_unknown = (
            not program.is_known
            or program.expands
            or "{}" in program.text
            or (inner.runs_its_input and not fed)
        )
        for each in filter(None, inner.commands):
            self._nested()._add([], each, pipeline)
        for text in inner.scripts + (fed or []) * inner.runs_its_input:
            self._nested().read(text, pipeline if len(pipeline) > 1 else None)
        if program.text in ("cd", "pushd", "popd"):
            targets = [word for word in innermost[1:] if word.text not in ("--", "-L", "-P")]
            known = bool(targets) and targets[0].text != "-" and not targets[0].expands
            self._workdir = located(targets[0], self._workdir) if known else None
        return command

    def _redirection(self, node: "Node") -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        target = node.child_by_field_name("destination")
        if target is None or target.type == "process_substitution":
            return
        word = word_of(target)
        is_descriptor = operator.endswith("&") and re.fullmatch(r"\d*-?", word.text)
        if not is_descriptor and not _NO_FILES.fullmatch(word.text):
            path = located(word, self._workdir)
            self._script.redirections.append(Redirection(path, writes=">" in operator))


def _inside(node: "Node") -> "list[Node]":
    """An assignment that belongs to a command is no command itself."""
    return node.named_children if node.type == "variable_assignment" else [node]


def _child_text(node: "Node", kind: str) -> str:
    return next((source_of(child) for child in node.children if child.type == kind), "")


def _starts_pipeline(node: "Node") -> bool:
    """In `cat <<END | sh`, the grammar puts the pipeline inside the here-document."""
    redirects = node.named_children[1:] if node.type == "redirected_statement" else []
    return node.type == "pipeline" or any(_child_text(each, "pipeline") for each in redirects)


def _fed_text(redirect: "Node") -> str | None:
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return word_of(redirect.named_children[-1]).text
    return _child_text(redirect, "heredoc_body") if redirect.type == "heredoc_redirect" else None
