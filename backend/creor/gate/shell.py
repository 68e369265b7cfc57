"""Takes a bash command line apart into the simple commands and redirections that it holds."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from creor.gate import wrappers
from creor.gate.words import Word, Words, roughly_split_commands, source_of, word_of
from creor.protocol.base import CreorError
from creor.util.links import real_path

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_COMMANDS = 2_000
MAX_NESTED_SCRIPTS = 8
_HARMLESS_DEVICES = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")
_LINE_BREAK_INSIDE_WORD = re.compile(r"(?<=[^\s\\])(\\\n)+(?=\S)")
_SUBSHELL_NODES = ("subshell", "command_substitution", "process_substitution", "pipeline")
# These define functions or variables, which can change what a later command means.
_DEFINING_NODES = ("function_definition", "for_statement", "c_style_for_statement")


@dataclass(eq=False)
class SimpleCommand:
    """One program with its arguments, and the `NAME=value` assignments that come before it."""

    assignments: list[str]
    words: Words
    workdir: Path | None  # This is None after a `cd` to an unknown folder.
    pipeline: list["SimpleCommand"]  # This holds all commands of its pipeline, including itself.
    is_unknown: bool = False  # It is not possible to tell in advance what it runs.
    other_spellings: set[str] = field(default_factory=set)
    input_texts: Sequence[str] = ()  # These are its here-documents and here-strings.

    @cached_property
    def text(self) -> str:
        """Return the text that an `allow` pattern is matched against."""
        texts = [word.text for word in self.words]
        if texts and " " in texts[0]:
            texts[0] = shlex.quote(texts[0])  # A program named "git log" must not pass for git.
        return " ".join([*self.assignments, *texts])

    @cached_property
    def spellings(self) -> set[str]:
        """Return every text that a `deny` or an `ask` pattern is matched against."""
        return {self.text, *wrappers.spellings(self.words), *self.other_spellings}


@dataclass(frozen=True)
class Redirection:
    path: Path | None  # This is None if the path is not known until the command runs.
    writes: bool


@dataclass
class Script:
    """Everything that a command line runs and redirects, however deeply it is nested."""

    commands: list[SimpleCommand] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    is_plain: bool = True  # It defines no function and no loop variable.

    def check_room_for_a_command(self) -> None:
        if len(self.commands) >= MAX_COMMANDS:
            raise CreorError(
                f"The command line holds over {MAX_COMMANDS:,} commands, which is too many to"
                " check. Put them in a script file and run that."
            )


def analyse(text: str, workdir: Path, standard_input: str = "") -> Script:
    script = Script()
    _BashAnalyser(script, workdir, depth=0).read(text, pipeline=None)
    # A shell that reads its input counts as unknown, and may run that input as a script.
    if standard_input and any(command.is_unknown for command in script.commands):
        _BashAnalyser(script, workdir, depth=1).read(standard_input, pipeline=None)
    return script


def home_variable_as_tilde(path: str) -> str:
    """Replace a leading `$HOME` or `${HOME}` with `~`."""
    return re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", path)


def resolve_path(word: Word, workdir: Path | None) -> Path | None:
    """Return the real path that a word names, or None if that is not known in advance."""
    text = os.path.expanduser(home_variable_as_tilde(word.text))
    if not word.is_known and re.search("[$`(]", text):
        return None
    if workdir is None and not os.path.isabs(text):
        return None
    return real_path(os.path.join(workdir or "", text))


@cache
def _bash_grammar() -> "Language":
    # These imports are slow, so they wait until there is a command to judge.
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _parse(text: str) -> "Node":
    from tree_sitter import Parser  # This import waits too.

    return Parser(_bash_grammar()).parse(text.encode(errors="replace")).root_node


# This collects the commands of the pipeline that is being read. It is None outside a pipeline.
_Pipeline = list[SimpleCommand] | None


class _EndOfSubshell(NamedTuple):
    """Marks the point in a walk at which a `cd` inside a subshell stops having an effect."""

    outer_workdir: Path | None


class _BashAnalyser:
    """Adds what it finds in bash text to a script, and follows `cd` as it goes."""

    def __init__(self, script: Script, workdir: Path | None, *, depth: int) -> None:
        if depth > MAX_NESTED_SCRIPTS:
            raise CreorError(
                f"The command nests scripts over {MAX_NESTED_SCRIPTS} levels deep, which is too"
                " deep to check. Use a simpler command."
            )
        self._script = script
        self._workdir = workdir
        self._depth = depth
        # The grammar attaches a command's redirections to a statement above it. This maps the id
        # of the command's node to them.
        self._redirects_by_command: dict[int, list[Node]] = {}

    def read(self, text: str, pipeline: _Pipeline) -> None:
        root = _parse(text)
        self._walk(root, pipeline)
        if root.has_error:  # Bash may understand what the grammar does not.
            for words in roughly_split_commands(text, separators=r"[;&|\n(){}`]+"):
                command = self._add_command(words, pipeline=None)
                command.is_unknown = True
        # The grammar reads a word that continues on the next line as two words.
        joined = _LINE_BREAK_INSIDE_WORD.sub("", text)
        if joined != text:
            self._nested().read(joined, pipeline)

    def _nested(self) -> "_BashAnalyser":
        return _BashAnalyser(self._script, self._workdir, depth=self._depth + 1)

    def _walk(self, root: "Node", outer_pipeline: _Pipeline) -> None:
        """Visit the nodes in order. A long `&&` list is too deep a tree for recursion."""
        stack: list[tuple[Node | _EndOfSubshell, _Pipeline]] = [(root, outer_pipeline)]
        while stack:
            node, pipeline = stack.pop()
            if isinstance(node, _EndOfSubshell):
                self._workdir = node.outer_workdir
                continue
            if node.type in _SUBSHELL_NODES:
                stack.append((_EndOfSubshell(self._workdir), None))
            if pipeline is None and _starts_pipeline(node):
                pipeline = []
            children = self._visit(node, pipeline)
            stack += [(child, pipeline) for child in reversed(children)]

    def _visit(self, node: "Node", pipeline: _Pipeline) -> "list[Node]":
        """Record what one node does, and return the nodes below it that still need a visit."""
        if node.type in _DEFINING_NODES:
            self._script.is_plain = False
        match node.type:
            case "command":
                self._visit_command(node, pipeline)
                return _children_without_assignments(node)
            case "declaration_command" | "unset_command" | "variable_assignments":
                words = tuple(Word(source_of(child)) for child in node.children)
                self._add_command(words, pipeline=pipeline)
                return _children_without_assignments(node)
            case "variable_assignment":
                self._add_command((), pipeline=pipeline, assignments=[source_of(node)])
            case "redirected_statement":
                if command := _redirected_command(node):
                    self._redirects_by_command[command.id] = node.named_children[1:]
            case "file_redirect":
                self._visit_file_redirect(node)
            case "heredoc_redirect":
                # The shell expands a here-document unless its delimiter is quoted.
                is_quoted = re.search(r"""['"\\]""", _child_text(node, "heredoc_start"))
                if not is_quoted:
                    self._read_substitutions(_child_text(node, "heredoc_body"))
                return [child for child in node.named_children if child.type != "heredoc_body"]
            case "word" | "regex" if "`" in source_of(node):  # An example is ${name:-`command`}.
                self._read_substitutions(source_of(node))
        return node.named_children

    def _read_substitutions(self, text: str) -> None:
        """Find command substitutions that the grammar misses in text that the shell expands."""
        if not re.search(r"(?<!\\)(\$\(|`)", text):
            return
        # The grammar does find them inside double quotes.
        root = _parse('x="' + text.replace('"', "'") + '"')
        if root.has_error:
            self._add_command((Word(text, is_known=False),), pipeline=None)
        for node in _children_without_assignments(root):
            self._nested()._walk(node, None)

    def _visit_command(self, node: "Node", pipeline: _Pipeline) -> None:
        redirects = node.children_by_field_name("redirect")
        redirects += self._redirects_by_command.get(node.id, [])
        word_nodes = node.children_by_field_name("name") + node.children_by_field_name("argument")
        input_texts = []
        for redirect in redirects:
            # In `rm >log -r f`, the grammar takes `-r f` to be part of the redirection.
            word_nodes += redirect.children_by_field_name("destination")[1:]
            word_nodes += redirect.children_by_field_name("argument")
            input_text = _inline_input(redirect)
            if input_text is not None:
                input_texts.append(input_text)
        assignments = [child for child in node.children if child.type == "variable_assignment"]
        self._add_command(
            tuple(map(word_of, word_nodes)),
            pipeline=pipeline,
            assignments=[source_of(assignment) for assignment in assignments],
            input_texts=input_texts,
        )

    def _add_command(
        self,
        words: Words,
        *,
        pipeline: _Pipeline,
        assignments: Sequence[str] = (),
        input_texts: Sequence[str] = (),
    ) -> SimpleCommand:
        """Add a command and all that it runs. `input_texts` are its here-documents and -strings."""
        self._script.check_room_for_a_command()
        if pipeline is None:
            pipeline = []
        command = SimpleCommand(
            assignments=list(assignments), words=words, workdir=self._workdir, pipeline=pipeline
        )
        command.input_texts = input_texts
        pipeline.append(command)
        self._script.commands.append(command)

        unwrapped = wrappers.without_wrappers(words)
        if not unwrapped:
            return command
        program = unwrapped[0]
        nested = wrappers.nested_code(unwrapped)
        runs_unseen_input = nested.runs_its_input and not input_texts
        command.is_unknown = _is_unknown_program(program) or runs_unseen_input
        self._add_nested_code(nested, input_texts, pipeline)
        if program.text in ("cd", "pushd", "popd"):
            self._workdir = _workdir_after_cd(unwrapped[1:], self._workdir)
        return command

    def _add_nested_code(
        self, nested: wrappers.NestedCode, input_texts: Sequence[str], pipeline: list[SimpleCommand]
    ) -> None:
        for words in nested.commands:
            if words:
                self._nested()._add_command(words, pipeline=pipeline)
        scripts = list(nested.scripts)
        if nested.runs_its_input:
            scripts.extend(input_texts)
        for text in scripts:
            is_in_pipeline = len(pipeline) > 1
            self._nested().read(text, pipeline if is_in_pipeline else None)

    def _visit_file_redirect(self, node: "Node") -> None:
        destination = node.child_by_field_name("destination")
        if destination is None or destination.type == "process_substitution":
            return
        operator = next((child.type for child in node.children if not child.is_named), "")
        word = word_of(destination)
        is_descriptor = operator.endswith("&") and re.fullmatch(r"\d*-?", word.text)
        if is_descriptor or _HARMLESS_DEVICES.fullmatch(word.text):
            return
        path = resolve_path(word, self._workdir)
        self._script.redirections.append(Redirection(path, writes=">" in operator))


def _is_unknown_program(program: Word) -> bool:
    """Return whether a program's name is filled in later, by the shell or by `find` or `xargs`."""
    return not program.is_known or program.expands or "{}" in program.text


def _workdir_after_cd(arguments: Words, workdir: Path | None) -> Path | None:
    """Return the folder that a `cd` leads to, or None if that is not known in advance."""
    operands = [word for word in arguments if word.text not in ("--", "-L", "-P")]
    if not operands:
        return None
    destination = operands[0]
    if destination.text == "-" or destination.expands:
        return None
    return resolve_path(destination, workdir)


def _redirected_command(statement: "Node") -> "Node | None":
    """Return the last command in a statement, which is the one that its redirections follow."""
    node = statement.child_by_field_name("body")
    while node is not None and node.type != "command":
        if not node.named_children:
            break
        node = node.named_children[-1]
    return node


def _children_without_assignments(node: "Node") -> "list[Node]":
    """Return a node's children, with each assignment replaced by its name and value.

    An assignment that belongs to a command is not a command itself, but its value may hold one.
    """
    children: list[Node] = []
    for child in node.named_children:
        if child.type == "variable_assignment":
            children.extend(child.named_children)
        else:
            children.append(child)
    return children


def _child_text(node: "Node", child_type: str) -> str:
    for child in node.children:
        if child.type == child_type:
            return source_of(child)
    return ""


def _starts_pipeline(node: "Node") -> bool:
    if node.type == "redirected_statement":
        # In `cat <<END | sh`, the grammar puts the pipeline inside the here-document.
        return any(_child_text(redirect, "pipeline") for redirect in node.named_children[1:])
    return node.type == "pipeline"


def _inline_input(redirect: "Node") -> str | None:
    """Return the text of a here-string or a here-document, or None for other redirections."""
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return word_of(redirect.named_children[-1]).text
    if redirect.type == "heredoc_redirect":
        return _child_text(redirect, "heredoc_body")
    return None
