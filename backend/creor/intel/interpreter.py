"""Makes a Python server look for packages in the interpreter that is chosen in the editor."""

import os
from dataclasses import replace
from pathlib import Path

from creor.intel.languages import Language
from creor.protocol.host import EditorIntel
from creor.sandbox.environment import find_virtual_environment


def environment_of(interpreter: Path) -> Path:
    """Return the folder of an interpreter's environment. The editor may name that folder itself."""
    if os.path.isdir(interpreter):
        return interpreter
    if interpreter.parent.name in ("bin", "Scripts"):
        return interpreter.parent.parent
    return interpreter.parent


async def with_chosen_interpreter(
    language: Language, editor: EditorIntel, *, folder: Path, root: Path
) -> Language:
    """Return the language as it is to be started in `folder`."""
    if "python" not in language.ids.values() or language.server == "ruff":
        return language
    # The editor has one choice for the whole workspace, so a subproject's own environment wins.
    own_environment = find_virtual_environment(root, folder)
    if own_environment and own_environment.parent != root:
        return language
    interpreter = await editor.python_interpreter(root)
    if not interpreter or not os.path.exists(interpreter):
        return language

    # ty takes the choice in the first form, and pyright in the second. creor.json overrides both.
    executable = {"uri": interpreter.as_uri(), "sysPrefix": str(environment_of(interpreter))}
    for_ty = {"pythonExtension": {"activeEnvironment": {"executable": executable}}}
    for_pyright = {"pythonPath": str(interpreter)} | language.settings.get("python", {})
    return replace(
        language,
        interpreter=interpreter,
        initialization=for_ty | language.initialization,
        settings=language.settings | {"python": for_pyright},
    )
