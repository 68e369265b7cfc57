"""Parses code with the parsers that come with Creor: Python's own, and tree-sitter's."""

import ast
import importlib
import warnings
from functools import cache
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node


class _Grammar(NamedTuple):
    package: str
    suffixes: str
    function: str = "language"


_GRAMMARS = (
    _Grammar("tree_sitter_bash", ".sh .bash"),
    _Grammar("tree_sitter_c", ".c"),
    _Grammar("tree_sitter_c_sharp", ".cs"),
    _Grammar("tree_sitter_cpp", ".h .cc .cpp .cxx .hh .hpp .hxx"),
    _Grammar("tree_sitter_go", ".go"),
    _Grammar("tree_sitter_java", ".java"),
    _Grammar("tree_sitter_javascript", ".js .mjs .cjs .jsx"),
    _Grammar("tree_sitter_lua", ".lua"),
    _Grammar("tree_sitter_php", ".php", "language_php"),
    _Grammar("tree_sitter_powershell", ".ps1 .psm1"),
    _Grammar("tree_sitter_ruby", ".rb"),
    _Grammar("tree_sitter_rust", ".rs"),
    _Grammar("tree_sitter_typescript", ".ts .mts .cts", "language_typescript"),
    _Grammar("tree_sitter_typescript", ".tsx", "language_tsx"),
)
_GRAMMARS_BY_SUFFIX = {
    suffix: grammar for grammar in _GRAMMARS for suffix in grammar.suffixes.split()
}
PYTHON_SUFFIXES = (".py", ".pyi", ".pyw")
C_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", *C_HEADER_SUFFIXES)  # These include those of C++.
_PYTHON_SOURCE_NAME = "<checked text>"

# The parser would print a warning for an odd escape in the project's code.
warnings.filterwarnings("ignore", module=_PYTHON_SOURCE_NAME)


def has_grammar(path: PurePath) -> bool:
    return path.suffix.lower() in _GRAMMARS_BY_SUFFIX


def parse(path: PurePath, text: str) -> "Node":
    """Return the root of the syntax tree of a file that has a grammar. This blocks."""
    from tree_sitter import Parser  # This import waits, to keep start-up fast.

    language = _load(_GRAMMARS_BY_SUFFIX[path.suffix.lower()])
    return Parser(language).parse(text.encode(errors="replace")).root_node


@cache
def _load(grammar: _Grammar) -> "Language":
    from tree_sitter import Language

    package = importlib.import_module(grammar.package)
    return Language(getattr(package, grammar.function)())


def parse_python(text: str) -> ast.Module:
    """Parse Python, or raise `SyntaxError`. Nothing is printed about dubious code."""
    return ast.parse(text, _PYTHON_SOURCE_NAME)
