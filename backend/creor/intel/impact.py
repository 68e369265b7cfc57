"""Judges from an edit's text how it can affect other files."""

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import PurePath

from creor.intel import grammars
from creor.intel.problems import TextChange
from creor.workspace.files.lines import changed_spans, split_lines

# In these languages a comment means nothing to other files, unless it is a directive. JavaScript
# is not among them, because it has its types in comments.
_PLAIN_COMMENT_SUFFIXES = frozenset(
    [".ts", ".mts", ".cts", ".tsx", ".go", ".rs", ".java", *grammars.C_SUFFIXES]
)
_DIRECTIVE = re.compile(rb"//go:|\+build|<reference|@jsx|@internal|(?i:deprecated)|#include")
_PYTHON_COMMENT = re.compile(r"#.*|(\"{3}|'{3})(?s:.*?)\1")
_SLASHED_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore).*")
# The alternatives match a name after a keyword, a name before punctuation, and a field in Go.
_DEFINED_NAME = re.compile(
    r"""\b(?:def|class|function|fn|func|struct|enum|interface|trait|type|const|static|define)
        [ ]+(?:\([^)]*\)[ ]*)?(\w+)
      | ^[ \t]*(?:[\w<>\[\],*&.]+[ ]+){0,5}[*&]*(?:self\.|this\.)?(\w+)[?!]?[ ]*[:=(<;,]
      | ^\t([A-Z]\w*)[ ]""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    r"\s*(?:if|elif|else|for|while|switch|match|case|try|catch|except|finally|with|return|yield"
    r"|raise|throw|assert|await|pass|break|continue|import|from|use)\b"
)
_FUNCTION_HEADING = re.compile(r"\b(?:def|function|fn|func)\b|\)[^()]*\{\s*$")
# This matches a whole signature that gives the type of the result, so the body cannot change that.
_TYPED_SIGNATURE = re.compile(r"(?:\bdef .*\) -> .*:|\b(?:func|fn) .*\{|\w\(.*\): .*\{)\s*$")
_PYTHON_SIGNATURE = re.compile(r"\bdef .*:\s*$")
_ATTRIBUTE_ASSIGNMENT = re.compile(r"\s*(?:self|this)\.\w+ *[:=]")
_DECORATOR_STARTS = ("@", "#[")
_CONSTRUCTORS = ("__init__", "__new__", "constructor")
_MAX_HEADING_CHARS = 200


def changes_only_comments(name: str, edit: TextChange) -> bool:
    """Tell whether an edit changes nothing but comments and docstrings. This blocks."""
    if edit.before is None or edit.after is None:
        return False
    path = PurePath(name)
    is_python = path.suffix in grammars.PYTHON_SUFFIXES
    # Most edits change code, and this rough test shows that much faster than a parser would.
    comment = _PYTHON_COMMENT if is_python else _SLASHED_COMMENT
    if comment.sub("", edit.before).split() != comment.sub("", edit.after).split():
        return False
    if is_python:
        try:
            return _python_code(edit.before) == _python_code(edit.after)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    if path.suffix in _PLAIN_COMMENT_SUFFIXES:
        old_code = _tokens(path, edit.before)
        return old_code is not None and old_code == _tokens(path, edit.after)
    return False


def is_docstring(statement: ast.stmt) -> bool:
    if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
        return False
    return isinstance(statement.value.value, str)


def type_comments(python_text: str) -> list[str]:
    """Return the comments that give types, which some checkers treat as annotations."""
    return _TYPE_COMMENT.findall(python_text)


def _changed_headings(edit: TextChange) -> Iterator[list[str]]:
    """For each line that changed, yield the headings of its old blocks, and then the line."""
    old_lines = split_lines(edit.before or "")
    new_lines = split_lines(edit.after or "")
    changed: set[int] = set()
    inserted_below: dict[int, str] = {}  # This maps an old line to the first new line below it.
    for span in changed_spans(old_lines, new_lines):
        changed.update(range(span.old_start, span.old_end))
        if span.old_start < span.old_end:
            continue
        inserted = [line for line in new_lines[span.new_start : span.new_end] if line.strip()]
        if inserted and inserted[0][0].isspace() and span.old_start:
            inserted_below[span.old_start - 1] = inserted[0]
        if inserted and inserted[-1].lstrip().startswith(_DECORATOR_STARTS):
            changed.add(span.old_start)
    yield from _headings_of(old_lines, changed)

    # Indented lines change the blocks above them that are indented less.
    blocks_above = _headings_of(old_lines, set(inserted_below))
    for headings, line in zip(blocks_above, inserted_below.values(), strict=True):
        around = [heading for heading in headings if _indentation(heading) < _indentation(line)]
        yield [*around, line[:_MAX_HEADING_CHARS]]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def changed_names(edit: TextChange) -> set[str]:
    """Guess the names of the functions, types and fields whose definitions an edit touches."""
    return {name for headings in _changed_headings(edit) for name in _names_defined_by(headings)}


def touched_words(edit: TextChange) -> Iterator[str]:
    """Yield the words of the lines that changed, and of the headings of their blocks."""
    for headings in _changed_headings(edit):
        yield from re.findall(r"\w+", " ".join(headings))


def dependent_names(file_name: str, text: str, mentioned: Collection[str]) -> set[str]:
    """Guess which of a file's definitions take their type from one of the `mentioned` names.

    After `total = size()`, a change to `size` can break a file that mentions only `total`.
    """
    lines = split_lines(text)
    mention = re.compile(rf"\b(?:{'|'.join(sorted(mentioned))})\b")
    mentioning = {index for index, line in enumerate(lines) if mention.search(line)}
    is_python = file_name.endswith(grammars.PYTHON_SUFFIXES)
    # An import may give a name another one, as in `import { size as area }`.
    alias = re.compile(rf"{mention.pattern} as (\w+)")
    names = {name for index in mentioning for name in alias.findall(lines[index])}
    for headings in _headings_of(lines, mentioning):
        # Without an annotation, a Python function may return anything.
        is_in_python_body = is_python and any(map(_PYTHON_SIGNATURE.search, headings[:-1]))
        if not is_in_python_body or _ATTRIBUTE_ASSIGNMENT.match(headings[-1]):
            # Whoever depends on a member mentions that member, so its class is left out.
            names.update(_names_defined_by(headings)[-1:])
    return names


def _headings_of(lines: list[str], indexes: set[int]) -> Iterator[list[str]]:
    """For each of these lines, yield the headings of its blocks, and then the line."""
    enclosing: list[tuple[int, str]] = []  # Each item is an indentation and a line.
    for index, line in enumerate(lines[: max(indexes, default=-1) + 1]):
        code = line.lstrip()
        if code and code[0] not in "]{":
            indent = _indentation(line)
            heading = ""
            while enclosing and enclosing[-1][0] >= indent:
                _, heading = enclosing.pop()
            # The end of a signature that spans lines is joined to its start.
            start = heading.rstrip() if code[0] == ")" else ""
            enclosing.append((indent, (start + line)[:_MAX_HEADING_CHARS]))
        if index in indexes:
            yield [heading for _, heading in enclosing]


def _names_defined_by(headings: list[str]) -> list[str]:
    """Return the names whose types a line can affect, from the outermost to the innermost."""
    is_in_typed_body = any(map(_TYPED_SIGNATURE.search, headings[:-1]))
    if is_in_typed_body and not _ATTRIBUTE_ASSIGNMENT.match(headings[-1]):
        return []
    names = []
    is_in_function = False
    for line in headings:
        is_local = is_in_function and not _ATTRIBUTE_ASSIGNMENT.match(line)
        if is_local or _STATEMENT.match(line):
            continue
        if definition := _DEFINED_NAME.search(line):
            names.append(definition[definition.lastindex or 0])
        if _FUNCTION_HEADING.search(line):
            is_in_function = True
    return [name for name in names if name not in _CONSTRUCTORS]


def _python_code(text: str) -> tuple[str, list[str]]:
    """Return what a type checker sees of a module."""
    tree = grammars.parse_python(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not is_docstring(statement)]
    return ast.dump(tree), type_comments(text)


def _tokens(path: PurePath, text: str) -> list[tuple[str, bytes | None]] | None:
    """Return the syntax tree as a flat list without comments, or None if it has errors."""
    root = grammars.parse(path, text)
    if root.has_error:
        return None
    tokens = []
    pending = [root]
    while pending:
        node = pending.pop()
        is_comment = node.type.endswith("comment")
        if is_comment and not _DIRECTIVE.search(node.text or b""):
            continue
        if is_comment or not node.children or "string" in node.type:
            tokens.append((node.type, node.text))
        else:
            tokens.append((node.type, None))
            pending += node.children
    return tokens
