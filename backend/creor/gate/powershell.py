"""Takes a PowerShell command line apart, into the same simple commands as a bash one."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from creor.gate.shell import Redirection, Script, SimpleCommand, analyse, resolve_path
from creor.gate.words import Word, Words, roughly_split_commands

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# A `deny` or an `ask` rule for one name in a group applies to all of them.
_ALIAS_GROUPS = (
    ("remove-item", "rm", "rmdir", "del", "erase", "rd", "ri"),
    ("move-item", "mv", "move", "mi"),
    ("copy-item", "cp", "copy", "cpi"),
    ("rename-item", "ren", "rni"),
    ("get-content", "cat", "type", "gc"),
    ("get-childitem", "ls", "dir", "gci"),
    ("invoke-webrequest", "iwr", "curl", "wget"),
    ("invoke-restmethod", "irm", "curl"),
    ("stop-process", "kill", "spps"),
    ("new-item", "ni", "mkdir", "md"),
    ("set-location", "cd", "chdir", "sl"),
    ("start-process", "saps", "start"),
    ("invoke-expression", "iex"),
)
_COMPOUND_NOUNS = {"childitem": "ChildItem", "webrequest": "WebRequest", "restmethod": "RestMethod"}
_RUNS_ANYTHING = re.compile(
    r"invoke-(expression|command|item)|iex|icm|ii|start-(process|job|threadjob)|saps|start|sajb"
    r"|(set|new)-alias|sal|nal|add-type|pwsh|powershell|cmd"
)
_CHANGES_FOLDER = re.compile(r"(set|push|pop)-location|cd|chdir|sl|pushd|popd")
# These are method calls and function definitions. The spelling is the grammar's own.
_CODE_NODES = ("invokation_expression", "invokation_foreach_expression", "function_statement")
_NON_WORD_NODES = ("command_argument_sep", "redirection", "command_invokation_operator")


def analyse_powershell(text: str, workdir: Path) -> Script:
    source = text.encode(errors="replace")
    root = _parse(source)
    analyser = _PowerShellAnalyser(source, workdir)
    analyser.walk(root)
    if root.has_error:  # PowerShell may understand what the grammar does not.
        for words in roughly_split_commands(text, separators=r"[;&|\n(){}]+"):
            analyser.add_command(words, pipeline=[], is_unknown=True)
    return analyser.script


@cache
def _powershell_grammar() -> "Language":
    # These imports are slow, so they wait until there is a command to judge.
    import tree_sitter_powershell
    from tree_sitter import Language

    return Language(tree_sitter_powershell.language())


def _parse(source: bytes) -> "Node":
    from tree_sitter import Parser  # This import waits too.

    # The grammar fails on `--name=value`. The replacement is just as long, so positions still hold.
    masked = re.sub(rb"(?<!\S)--[\w-]+=", lambda match: b"x" * len(match[0]), source)
    return Parser(_powershell_grammar()).parse(masked).root_node


class _PowerShellAnalyser:
    """Collects the commands and redirections of one syntax tree in `script`."""

    def __init__(self, source: bytes, workdir: Path) -> None:
        # The script is never plain, so no PowerShell command is allowed merely because it reads.
        self.script = Script(is_plain=False)
        self._source = source
        self._workdir: Path | None = workdir

    def walk(self, root: "Node") -> None:
        stack: list[tuple[Node, list[SimpleCommand]]] = [(root, [])]
        while stack:
            node, pipeline = stack.pop()
            if node.type == "pipeline_chain":
                pipeline = []
            self._visit(node, pipeline)
            stack += [(child, pipeline) for child in reversed(node.named_children)]

    def _visit(self, node: "Node", pipeline: list[SimpleCommand]) -> None:
        if node.type == "command":
            words = tuple(self._word(nodes) for nodes in _group_into_words(node))
            self.add_command(words, pipeline=pipeline)
        elif node.type in _CODE_NODES or self._sets_the_environment(node):
            code = Word(self._text([node]), is_known=False)
            self.add_command((code,), pipeline=[], is_unknown=True)
        elif node.type == "redirected_file_name" and node.named_children:
            word = self._word(node.named_children[-1:])
            if word.text.lower() not in ("$null", "/dev/null"):
                path = resolve_path(word, self._workdir)
                self.script.redirections.append(Redirection(path, writes=True))

    def add_command(
        self, words: Words, *, pipeline: list[SimpleCommand], is_unknown: bool = False
    ) -> None:
        if not words:
            return
        self.script.check_room_for_a_command()
        program = re.split(r"[\\/]", words[0].text)[-1].lower().removesuffix(".exe")
        arguments = [word.text for word in words[1:]]
        if not words[0].is_known or _RUNS_ANYTHING.fullmatch(program):
            is_unknown = True
        command = SimpleCommand(
            assignments=[],
            words=words,
            workdir=self._workdir,
            pipeline=pipeline,
            is_unknown=is_unknown,
            other_spellings={" ".join([name, *arguments]) for name in _all_names_of(program)},
        )
        pipeline.append(command)
        self.script.commands.append(command)
        if not is_unknown:
            self._add_nested_commands(program, arguments)
        if _CHANGES_FOLDER.fullmatch(program):
            self._workdir = None

    def _add_nested_commands(self, program: str, arguments: list[str]) -> None:
        """Add what a program such as `bash -c` or `xargs` runs, by analysing the call as bash."""
        nested = analyse(shlex.join([program, *arguments]), self._workdir or Path("/"))
        for command in nested.commands:
            is_the_program_itself = command.words[:1] == (Word(program),)
            if not is_the_program_itself:
                self.script.commands.append(command)
        self.script.redirections += nested.redirections

    def _sets_the_environment(self, node: "Node") -> bool:
        """Return whether a node assigns to a scoped variable, such as `$env:PATH`."""
        if node.type != "assignment_expression":
            return False
        return bool(re.match(r"\$\{?\w+:", self._text([node])))

    def _text(self, nodes: "list[Node]") -> str:
        return self._source[nodes[0].start_byte : nodes[-1].end_byte].decode(errors="replace")

    def _word(self, nodes: "list[Node]") -> Word:
        text = self._text(nodes)
        is_single_quoted = re.fullmatch(r"'[^']*'", text)
        if is_single_quoted:
            return Word(text[1:-1])
        return Word(re.sub("[\"'`]", "", text), is_known=not re.search(r"[$(@{]", text))


def _group_into_words(command: "Node") -> "list[list[Node]]":
    """Return the nodes of each word of a command. Nodes that touch each other form one word."""
    words: list[list[Node]] = []
    for child in command.named_children:
        elements = child.named_children if child.type == "command_elements" else [child]
        for element in elements:
            if element.type in _NON_WORD_NODES:
                continue
            continues_last_word = bool(words) and words[-1][-1].end_byte == element.start_byte
            if continues_last_word:
                words[-1].append(element)
            else:
                words.append([element])
    return words


def _all_names_of(program: str) -> set[str]:
    """Return a program's name and its aliases, in lower case and as a rule would spell them."""
    names = {program}
    for group in _ALIAS_GROUPS:
        if program in group:
            names.update(group)
    return names | {_conventional_spelling(name) for name in names}


def _conventional_spelling(name: str) -> str:
    """Turn `get-childitem` into `Get-ChildItem`. A name without a hyphen stays as it is."""
    if "-" not in name:
        return name
    return "-".join(_COMPOUND_NOUNS.get(part, part.title()) for part in name.split("-"))
