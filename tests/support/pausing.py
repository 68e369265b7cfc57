"""Commands that stop halfway, so that a test can act while they run."""

from contextlib import contextmanager

from support.model import ScriptedModel, runs
from support.project import EVERYTHING, wait_for


def _signals(project):
    """Undo ignores a cache folder, so the signals do not count as the command's changes."""
    folder = project / "__pycache__"
    folder.mkdir(exist_ok=True)
    return folder


def pause(project, name):
    """Return shell code that says it has come this far, and waits for `resume`."""
    signal = f"{_signals(project).name}/{name}"
    return f"touch {signal}; until [ -e {signal}.go ]; do sleep 0.02; done"


def is_paused(project, name):
    return (_signals(project) / name).exists()


def resume(project, name):
    (_signals(project) / f"{name}.go").touch()


@contextmanager
def paused_turn(project, name, before="true", after="true"):
    """Run a `creor exec` whose command stays between `before` and `after` during the block."""
    model = ScriptedModel()
    model.will(runs(f"{before}; {pause(project, name)}; {after}"))
    usual = project.env
    project.env = usual | {"OPENAI_BASE_URL": model.url}
    process = project.start("exec", *EVERYTHING, name)
    project.env = usual
    try:
        wait_for(lambda: is_paused(project, name))
        yield process
        resume(project, name)
        process.wait(30)
    finally:
        model.close()


def files_of(project):
    """Return the project's files without the signals."""
    return {name: data for name, data in project.files().items() if "__pycache__" not in name}
