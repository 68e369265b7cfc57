"""Finds syntax errors without a language server, in code and in JSON, YAML and TOML."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from creor.intel import grammars
from creor.intel.problems import TextChange, compare, line_at, quoted
from creor.protocol.checks import Problem, Severity
from creor.workspace.files.lines import split_lines

_DATA_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".toml")
# The programs that read these `.json` files accept comments and trailing commas.
_JSON_WITH_COMMENTS = (
    "*.jsonc",
    "[tj]sconfig*.json",
    "*devcontainer.json",
    ".vscode/*",
    ".zed/*",
    ".babelrc.json",
    ".eslintrc.json",
    ".oxlintrc.json",
    "api-extractor.json",
    "appsettings*.json",
    "creor.json",
    "deno.json",
    "language-configuration.json",
    "pyrightconfig.json",
    "turbo.json",
    "typedoc.json",
)
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"{_JSON_STRING}|(//[^\n]*|/\*(?s:.*?)\*/)")
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_JSON_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_TEMPLATE_TAG = re.compile(r"(?<!\$)\{\{|\{%|<%")  # `${{` is GitHub's, and is valid YAML.
_TOML_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)")


class SyntaxNotChecked(Exception):
    """A file's syntax cannot be judged. The text gives the cause as a clause."""


class _SyntaxFault(NamedTuple):
    """A parser's complaint. Lines and columns count from 1."""

    line: int
    column: int
    message: str
    severity: Severity = "error"


def is_data(path: PurePath) -> bool:
    """Tell whether a file holds data, for which the syntax is all that there is to check."""
    return path.suffix.lower() in _DATA_SUFFIXES


def has_parser(path: PurePath) -> bool:
    is_python = path.suffix.lower() in grammars.PYTHON_SUFFIXES
    return is_python or is_data(path) or grammars.has_grammar(path)


def compare_syntax(name: str, edit: TextChange) -> tuple[list[Problem], list[Problem]]:
    """Return the syntax errors that an edit introduced, and those that it fixed. This blocks."""
    path = PurePath(name)
    try:
        allows_comments = _allows_comments(path, edit.before)
        old = _problems(name, edit.before, allows_comments=allows_comments)
        new = _problems(name, edit.after, allows_comments=allows_comments)
    except (RecursionError, MemoryError, ValueError) as error:
        raise SyntaxNotChecked("it is beyond the limits of the parser") from error
    never_parsed = bool(new) and (bool(old) or edit.before is None)
    if never_parsed and _is_template(path, edit.after or ""):
        raise SyntaxNotChecked("it is a template")
    introduced, fixed = compare(old, new, {name: edit})
    if new and not introduced:
        # A parser cannot be trusted past its first error.
        raise SyntaxNotChecked(f"it already had a syntax error, on line {new[0].line}")
    # An old error may only be hidden by a new one above it.
    return introduced, [] if new else fixed


def _is_template(path: PurePath, text: str) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and bool(_TEMPLATE_TAG.search(text))


def _allows_comments(path: PurePath, old_text: str | None) -> bool:
    """Tell whether a JSON file may have comments, by its name or because it has had them."""
    if any(map(path.match, _JSON_WITH_COMMENTS)):
        return True
    if path.suffix.lower() != ".json" or not old_text:
        return False
    return any(match[1] for match in _STRING_OR_COMMENT.finditer(old_text))


def _problems(name: str, text: str | None, *, allows_comments: bool) -> list[Problem]:
    if text is None:
        return []
    faults = list(_faults(PurePath(name), text, allows_comments=allows_comments))
    lines = split_lines(text) if faults else []
    problems = []
    for fault in faults:
        line = max(min(fault.line, len(lines)), 1)
        problem = Problem(
            path=name,
            line=line,
            column=fault.column,
            severity=fault.severity,
            message=fault.message,
            source_line=quoted(line_at(lines, line - 1)),
        )
        problems.append(problem)
    return problems


def _faults(path: PurePath, text: str, *, allows_comments: bool) -> Iterator[_SyntaxFault]:
    match path.suffix.lower():
        case ".json" | ".jsonc":
            return _json_faults(text, allows_comments=allows_comments)
        case ".yaml" | ".yml":
            return _yaml_faults(text)
        case ".toml":
            return _toml_faults(text)
        case suffix if suffix in grammars.PYTHON_SUFFIXES:
            return _python_faults(text)
        case _:
            return _grammar_faults(path, text)


def _json_faults(text: str, *, allows_comments: bool) -> Iterator[_SyntaxFault]:
    def blank_out(match: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0]

    if allows_comments:
        text = _STRING_OR_COMMENT.sub(blank_out, text)
        text = _STRING_OR_TRAILING_COMMA.sub(blank_out, text)
        if not text.strip():
            return
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        cause = re.sub(r"(?: starting)? at$", "", error.msg)
        yield _SyntaxFault(error.lineno, error.colno, f"Invalid JSON: {cause}")


def _yaml_faults(text: str) -> Iterator[_SyntaxFault]:
    import yaml  # This library is slow to import, and many sessions never need it.

    # Parsing builds no values, so it accepts any tag, such as CloudFormation's `!Ref`.
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    anchors = set()
    try:
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                line = event.start_mark.line + 1 if event.start_mark else 1
                yield _SyntaxFault(line, 1, f"Invalid YAML: `{event.anchor}` is not an anchor")
                return
            if isinstance(event, yaml.NodeEvent):
                anchors.add(event.anchor)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        yield _SyntaxFault(line, column, f"Invalid YAML: {error.problem}")
    except yaml.YAMLError as error:
        yield _SyntaxFault(1, 1, f"Invalid YAML: {str(error).splitlines()[0]}")


def _toml_faults(text: str) -> Iterator[_SyntaxFault]:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message = f"Invalid TOML: {_TOML_POSITION.sub('', str(error))}"
        position = _TOML_POSITION.search(str(error))
        if position and position[1]:
            yield _SyntaxFault(int(position[1]), int(position[2]), message)
        else:
            yield _SyntaxFault(text.count("\n") + 1, 1, message)


def _python_faults(text: str) -> Iterator[_SyntaxFault]:
    try:
        grammars.parse_python(text)
    except SyntaxError as error:
        yield _SyntaxFault(error.lineno or 1, error.offset or 1, f"Syntax error: {error.msg}")


def _grammar_faults(path: PurePath, text: str) -> Iterator[_SyntaxFault]:
    """Yield the first fault only, because the later ones mostly follow from it.

    It is a warning, since a grammar knows no macros, and may not know the newest syntax.
    """
    node = grammars.parse(path, text)
    if not node.has_error:
        return
    while faulty := [child for child in node.children if child.has_error or child.is_error]:
        node = faulty[0]
    message = "Likely syntax error"
    if node.is_missing:
        message += f": `{node.type}` is missing"
    before = text.encode(errors="replace")[: node.start_byte].decode(errors="replace")
    column = len(before.rpartition("\n")[2]) + 1
    yield _SyntaxFault(before.count("\n") + 1, column, message, "warning")
