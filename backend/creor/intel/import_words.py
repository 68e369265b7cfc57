"""Reduces imports to words, so that a file's importers can be looked up without resolving them.

A file may import another if `imported_words` of the first and `words_that_import` of the second
have a word in common. That finds too many importers rather than too few.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from creor.intel.grammars import C_SUFFIXES, PYTHON_SUFFIXES

# This is among the words of a file that exports all of another module. No real word is like it.
EXPORTS_EVERYTHING = "*"

# Each pattern begins with a literal, which the regex engine can skip to. One combined pattern
# would be much slower.
_IMPORT_STATEMENT = re.compile(
    r"""\n[ \t]*+(?:from|import|(?:pub\S* )?(?:use|mod)|using|\#[ \t]*include|require\w*)\b
        (?:\\\r?\n|[^\n({]){0,2000}+(?:[({](?:\#.*|//.*|[^)}]){0,8000}+)?""",
    re.VERBOSE,
)
_QUOTED_IMPORTS = [
    re.compile(rf"""{word}(?<!\w{word})[ (]{{0,2}}["'][^"'\n]{{1,500}}""")
    for word in ("from", "require", "import")
]
# This finds `name::` in the reversed text, where the literal comes first.
_REVERSED_SCOPE = re.compile(r"::(\w{1,100}+)\b")
_IMPORT_FROM_DOTS = re.compile(r"""from[ \t]+["']?(\.{1,3})/?["' \t]""")
_INCLUDED_FILE = re.compile(r"""include[ \t]*["<](?:[^">\n]*/)?([^">/\n]+)""")
_WORD = re.compile(r"[\w-]+")
# The groups are the dots and the module after `from`, if there is one, and the imported names.
_PYTHON_IMPORT = re.compile(
    r"""[\n;][ \t]*+
        (?:from\b[ \t]*+(\.*+)[ \t]*+((?!import\b)[\w.]++)?(?:[ \t]|\\\r?\n)*+)?
        import\b((?:\\\r?\n|[^\n;(\#]){0,2000}+(?:\((?:\#.*|[^)]){0,8000}+)?)""",
    re.VERBOSE,
)
_DOTTED_NAME = re.compile(r"[\w.]+")
# The group is the last part of the module's path that is not a major version.
_GO_MODULE = re.compile(r'^module\s+"?(?:\S*?/)??([^/\s"]+)(?:/v\d+)?"?(?!\S)', re.MULTILINE)

# A file with one of these stems is imported by the name of its folder.
_PACKAGE_INDEX_STEMS = ("__init__", "index", "mod", "lib", "init")
# In these languages, the files of one folder see each other without an import.
_FOLDER_SCOPED_SUFFIXES = (".go", ".java", ".kt", ".cs", ".swift")
_RUST_ROOT_FILES = ("lib.rs", "main.rs", "mod.rs")


def module_name(file_name: str) -> str:
    """Return the name by which other files import this one."""
    return _module_path(file_name)[-1]


def is_import(line: str) -> bool:
    return bool(_find_imports(line))


def always_passes_on_its_imports(file_name: str) -> bool:
    """Tell whether the importers of such a file usually get what it imports, too."""
    is_named_by_folder = _is_package_index(file_name.rpartition("/")[2])
    return is_named_by_folder or file_name.endswith(C_SUFFIXES)


def words_that_import(file_name: str) -> Iterator[str]:
    """Yield the words by which another file may import this one."""
    base_name = file_name.rpartition("/")[2]
    if base_name.endswith(C_SUFFIXES):
        yield base_name  # Such a file is included by its whole name.
        return
    module_path = _module_path(file_name)
    yield module_path[-1]
    if base_name.endswith(PYTHON_SUFFIXES):
        yield ".".join(module_path[-2:])
    elif not base_name.endswith((".rs", ".go")):
        yield base_name.partition(".")[0]  # A package's index can be imported as `./index` too.
    if base_name.endswith(_FOLDER_SCOPED_SUFFIXES):
        yield _folder_key(file_name)
    if base_name in _RUST_ROOT_FILES:
        yield from ("crate", "super")


def go_module_words(go_mod_text: str) -> list[str]:
    """Return the word that imports the package beside a `go.mod`, whatever its folder is called."""
    return [name.partition(".")[0] for name in _GO_MODULE.findall(go_mod_text)]


def imported_words(file_name: str, text: str) -> set[str]:
    """Return the words in a file's imports, and the folders that it imports without naming."""
    if file_name.endswith(C_SUFFIXES):
        return set(_INCLUDED_FILE.findall(text))
    folders = file_name.split("/")[:-1]
    if file_name.endswith(PYTHON_SUFFIXES):
        return _imported_by_python(text, folders)
    words = set(_WORD.findall("\n".join(_find_imports(text))))
    if "export * from" in text:
        words.add(EXPORTS_EVERYTHING)
    for dots in _IMPORT_FROM_DOTS.findall(text):
        # One dot stands for the file's own folder, and two for the folder above it.
        if len(dots) <= len(folders):
            words.add(folders[-len(dots)])
    if file_name.endswith(_FOLDER_SCOPED_SUFFIXES):
        words.add(_folder_key(file_name))
    return words


def _imported_by_python(text: str, folders: list[str]) -> set[str]:
    """For `from a.b import c`, return `a`, `a.b` and `b.c`.

    A large project has many modules called `utils` or `models`. Their packages tell them apart.
    """
    words = set()
    for dots, module, names in _PYTHON_IMPORT.findall(f"\n{text}"):
        if names.lstrip().startswith("*"):
            words.add(EXPORTS_EVERYTHING)
        start = module.split(".") if module else []
        if 0 < len(dots) <= len(folders):
            start.insert(0, _package_name(folders[-len(dots)]))
        imported = [name.split(".") for name in _DOTTED_NAME.findall(names)]
        if not start:
            words.update(path[0] for path in imported)
        elif not (dots and module):  # `from .a import b` takes nothing from the package itself.
            words.add(start[0])
        for path in [start, *(start[-1:] + path for path in imported)]:
            words.update(f"{package}.{name}" for package, name in pairwise(path))
    return words


def _find_imports(text: str) -> list[str]:
    imports: list[str] = _IMPORT_STATEMENT.findall(f"\n{text}")
    for pattern in _QUOTED_IMPORTS:
        imports += pattern.findall(text)
    if "::" in text:
        imports += [name[::-1] for name in _REVERSED_SCOPE.findall(text[::-1])]
    return imports


def _module_path(file_name: str) -> list[str]:
    """Return the names of a module's folders, and last its own."""
    *folders, base_name = file_name.split("/")
    stem = base_name.partition(".")[0]
    if base_name.endswith(PYTHON_SUFFIXES):
        folders = [_package_name(folder) for folder in folders]
        is_named_by_folder = stem == "__init__"
    else:
        is_named_by_folder = _is_package_index(base_name) or base_name.endswith(".go")
    if is_named_by_folder and folders:
        return folders
    return [*folders, stem]


def _is_package_index(base_name: str) -> bool:
    return base_name.partition(".")[0] in _PACKAGE_INDEX_STEMS


def _package_name(folder: str) -> str:
    """The stubs of a Python package may lie in a folder of their own."""
    return folder.removesuffix("-stubs")


def _folder_key(file_name: str) -> str:
    """Return a word for the file's folder. Its slash keeps it apart from every real word."""
    return file_name.rpartition("/")[0] + "/"
