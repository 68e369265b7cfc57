"""Finds out whether an edit leaves a Python module's interface as it was.

The interface is all that a type checker sees of a module while it checks other files. Most edits
change only the inside of a function, or add a definition. Whenever this module is in doubt, it
takes the interface to have changed.
"""

import ast
import copy
import re
from dataclasses import dataclass, field
from pathlib import PurePath

from creor.intel import grammars
from creor.intel.impact import is_docstring, type_comments
from creor.intel.problems import TextChange

_MAX_TEXT_CHARS = 200_000  # The parser holds up all other threads for as long as it runs.
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class KeptInterface:
    """The ways in which an edit that keeps the interface can still reach other files."""

    new_names: set[str] = field(default_factory=set)
    # This matters only to a checker that infers what a function without an annotation returns.
    may_change_inferred_return_types: bool = False


def kept_interface(file_name: str, edit: TextChange) -> KeptInterface | None:
    """Return None unless importers see all of the old module unchanged. This blocks."""
    path = PurePath(file_name)
    if path.suffix not in grammars.PYTHON_SUFFIXES or edit.before is None or edit.after is None:
        return None
    if max(len(edit.before), len(edit.after)) > _MAX_TEXT_CHARS:
        return None
    if type_comments(edit.before) != type_comments(edit.after):
        return None
    try:
        comparison = _Comparison(edit.before, edit.after, is_package=path.stem == "__init__")
        return comparison.run()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Comparison:
    """Compares two versions of a module, one statement at a time."""

    def __init__(self, before: str, after: str, *, is_package: bool) -> None:
        self._old_module = grammars.parse_python(before)
        self._new_module = grammars.parse_python(after)
        # Bytes are split at the very line ends that the parser counts. Text is split at more.
        self._old_lines = before.encode().splitlines()
        self._new_lines = after.encode().splitlines()
        self._old_words = set(re.findall(r"\w+", before))
        self._is_package = is_package
        self._kept = KeptInterface()

    def run(self) -> KeptInterface | None:
        remaining = []
        for statement in self._new_module.body:
            if rest := self._without_new_names(statement):
                remaining.append(rest)
        if self._is_same_block(self._old_module.body, remaining, is_in_class=False):
            return self._kept
        return None

    def _without_new_names(self, statement: ast.stmt) -> ast.stmt | None:
        """Note the new names that a statement defines, and return the rest of it, if any."""
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return self._without_new_imports(statement)
        defined = _names_defined_by(statement)
        if not defined or not all(map(self._is_new, defined)) or _contains(statement, ast.Global):
            return statement
        self._kept.new_names |= defined
        return None

    def _without_new_imports(self, statement: ast.Import | ast.ImportFrom) -> ast.stmt | None:
        if self._is_package:
            return statement  # An import here can also make a submodule a name of the package.
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            return statement  # This changes what the other statements mean.
        rest = copy.copy(statement)
        rest.names = []
        for alias in statement.names:
            name = alias.asname or alias.name.partition(".")[0]
            if self._is_new(name):
                self._kept.new_names.add(name)
            else:
                rest.names.append(alias)
        return rest if rest.names else None

    def _is_new(self, name: str) -> bool:
        """Tell whether a name is an ordinary one that the old text does not contain."""
        # A name such as `__all__` or `__getattr__` changes what the other names mean.
        is_ordinary = name.isidentifier() and not name.startswith("__")
        return is_ordinary and name not in self._old_words

    def _is_same_block(
        self, old: list[ast.stmt], new: list[ast.stmt], *, is_in_class: bool
    ) -> bool:
        old = _without_docstrings(old)
        new = _without_docstrings(new)
        if len(old) != len(new):
            return False
        pairs = zip(old, new, strict=True)
        return all(self._is_same_statement(*pair, is_in_class=is_in_class) for pair in pairs)

    def _is_same_statement(self, old: ast.stmt, new: ast.stmt, *, is_in_class: bool) -> bool:
        if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            is_same_heading = _heading_of(old) == _heading_of(new)
            return is_same_heading and self._is_same_block(old.body, new.body, is_in_class=True)
        if isinstance(old, _Function) and isinstance(new, _Function):
            return self._is_same_function(old, new, is_method=is_in_class)
        return ast.dump(old) == ast.dump(new)

    def _is_same_function(self, old: _Function, new: _Function, *, is_method: bool) -> bool:
        if _lines_of(old, self._old_lines) == _lines_of(new, self._new_lines):
            return True
        if _heading_of(old) != _heading_of(new):
            return False
        if any(_is_body_visible(function, is_method=is_method) for function in (old, new)):
            return _code_of(old) == _code_of(new)
        if old.returns is None:
            self._kept.may_change_inferred_return_types = True
        return True


def _is_body_visible(function: _Function, *, is_method: bool) -> bool:
    """Tell whether a checker learns more from a function's body than what it returns."""
    if _contains(function, (ast.Global, ast.Yield, ast.YieldFrom)):
        return True
    if not is_method:
        return False
    # In a protocol, a method that does nothing, or only raises an error, is abstract.
    does_nothing = all(isinstance(statement, ast.Pass | ast.Expr) for statement in function.body)
    if does_nothing or isinstance(function.body[-1], ast.Raise):
        return True
    # An attribute gets its type from what is assigned to it, which any other line may affect.
    attributes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
    return any(not isinstance(attribute.ctx, ast.Load) for attribute in attributes)


def _names_defined_by(statement: ast.stmt) -> set[str]:
    """Return the names of a definition or of a plain assignment, and none for anything else."""
    if isinstance(statement, _Function | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign):
        targets = [statement.target]
    else:
        return set()
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    if len(names) < len(targets) or _contains(statement, ast.NamedExpr):
        return set()
    return set(names)


def _heading_of(definition: _Function | ast.ClassDef) -> str:
    heading = copy.copy(definition)
    heading.body = []
    return ast.dump(heading)


def _code_of(function: _Function) -> list[str]:
    return [ast.dump(statement) for statement in _without_docstrings(function.body)]


def _lines_of(function: _Function, lines: list[bytes]) -> list[bytes]:
    first_line = min(node.lineno for node in [function, *function.decorator_list])
    return lines[first_line - 1 : function.end_lineno]


def _without_docstrings(statements: list[ast.stmt]) -> list[ast.stmt]:
    return [statement for statement in statements if not is_docstring(statement)]


def _contains(tree: ast.AST, kind: type[ast.AST] | tuple[type[ast.AST], ...]) -> bool:
    return any(isinstance(node, kind) for node in ast.walk(tree))
