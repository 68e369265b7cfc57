"""Finds out what a server checks, by showing it texts with known errors.

A file that a server does not check looks just like a clean one. No probe is written to the disk.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from pathlib import Path

from creor.intel.blind_spots import Json
from creor.intel.languages import Language

# This returns the diagnostics of some paths, with the given texts open.
DiagnosticsFetcher = Callable[
    [Sequence[Path], Mapping[Path, str]], Awaitable[dict[Path, list[Json]]]
]

# TypeScript reports this line in every file whose types it checks.
_TYPE_ERROR_PROBE = "\n;creorProbeOfTypeChecking;\n"
_INFERENCE_PROBE = """\
def untyped():
    return 1
certain: str = 1
inferred: str = untyped()
"""
_LINE_OF_CERTAIN_ERROR = 3  # Every checker reports this line of the probe above.
_LINE_OF_INFERRED_ERROR = 4  # Only a checker that infers return types reports this one.


class Probes:
    """Probes one running server, and remembers the answers."""

    def __init__(self, language: Language, fetch_diagnostics: DiagnosticsFetcher) -> None:
        self._language = language
        self._fetch_diagnostics = fetch_diagnostics
        # The server has reported on these files, so its settings do not exclude them.
        self._known_included: set[Path] = set()
        self._known_type_checked: set[Path] = set()
        self._infers_return_types: bool | None = None  # This is None until a probe has shown it.

    def files_changed(self, paths: Collection[Path]) -> None:
        """Forget the answers that may depend on these files."""
        if any(path.suffix == ".toml" for path in paths):
            self._known_included.clear()  # The server's settings may exclude other files now.
        if any(path.suffix == ".json" for path in paths):
            self._known_type_checked.clear()

    async def excluded_files(
        self, diagnostics: Mapping[Path, list[Json]], texts: Mapping[Path, str]
    ) -> list[Path]:
        """Return the files in `diagnostics` that the server's settings exclude."""
        error_probe = self._language.error_probe
        if not error_probe:
            return []
        paths = list(diagnostics)
        self._known_included.update(path for path in paths if diagnostics[path])
        doubtful = [path for path in paths if path not in self._known_included]
        if doubtful:
            broken_texts = {path: error_probe + texts[path] for path in doubtful}
            probed = await self._fetch_diagnostics(doubtful, {**texts, **broken_texts})
            self._known_included.update(path for path in doubtful if probed[path])
        return [path for path in paths if path not in self._known_included]

    async def files_without_type_checks(
        self, paths: list[Path], texts: Mapping[Path, str]
    ) -> list[Path]:
        """Return those of some JavaScript and TypeScript files whose type errors go unreported."""
        doubtful = []
        for path in paths:
            is_javascript = "js" in path.suffix
            may_be_unchecked = is_javascript and path not in self._known_type_checked
            if may_be_unchecked or "@ts-nocheck" in texts[path]:
                doubtful.append(path)
        if not doubtful:
            return []
        broken_texts = {path: texts[path] + _TYPE_ERROR_PROBE for path in doubtful}
        probed = await self._fetch_diagnostics(doubtful, {**texts, **broken_texts})
        unchecked = []
        for path, found in probed.items():
            if not any(map(_reports_type_error_probe, found)):
                unchecked.append(path)
            elif "@ts-check" not in texts[path]:  # The next text may lack that comment.
                self._known_type_checked.add(path)
        return unchecked

    async def infers_return_types(self, folder: Path) -> bool:
        """Ask a Python server about a made-up file in `folder`. If in doubt, return True."""
        if self._infers_return_types is None:
            path = folder / "creor_probe.py"
            found = await self._fetch_diagnostics([path], {path: _INFERENCE_PROBE})
            lines = {diagnostic["range"]["start"]["line"] + 1 for diagnostic in found[path]}
            if _LINE_OF_CERTAIN_ERROR not in lines:
                return True  # The project's settings hide such errors, so nothing is known.
            self._infers_return_types = _LINE_OF_INFERRED_ERROR in lines
        return self._infers_return_types


def _reports_type_error_probe(diagnostic: Json) -> bool:
    is_error = (diagnostic.get("severity") or 1) == 1
    return is_error and _TYPE_ERROR_PROBE.strip("\n;") in str(diagnostic["message"])
