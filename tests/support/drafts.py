"""Runs turns in drafts, and `creor drafts`, for tests."""

import pytest

LINES = "".join(f"line {number}\n" for number in range(30))
# Every test runs on both kinds of draft. `npm test` runs most of them on overlays alone.
BOTH_KINDS = pytest.mark.parametrize("kind", ["overlay", "clone"], indirect=True)
KINDS = pytest.mark.parametrize(
    "kind", ["overlay", pytest.param("clone", marks=pytest.mark.slow)], indirect=True
)


def changed(text, number, new):
    return text.replace(f"line {number}\n", f"{new}\n")


def draft_turn(project, *answers, flags=("--draft",), **options):
    """Run a turn in a draft. The result also has the draft's `id` and `summary`."""
    run = project.turn(*answers, flags=("--trust", *flags), **options)
    last = run.of_type("draft")[-1]
    run.id = last["id"]
    run.summary = last["summary"]
    return run


def drafts(project, *words, code=0, **options):
    run = project.creor("drafts", *words, **options)
    assert run.code == code, run.stderr
    return run


def commit_all(project):
    project.git("init", "-q", "-b", "main")
    project.git("config", "user.name", "test")
    project.git("config", "user.email", "test@example.com")
    project.git("add", "-A")
    project.git("commit", "-qm", "Start")
