"""Measures how often the check of a proposed edit is right, on seeded edits in real projects.

    python tests/benchmarks/check_accuracy.py [--each 8] [--seed 1] [python typescript go rust c]

The scripted model proposes each edit to `creor serve`. The check on its card is recorded, and the
edit is rejected. The oracle, which is the language's own checker, then runs on a copy of the whole
project with that edit. The edit is a break if the oracle reports something that it did not before.

The projects are downloaded with pip, npm and apt-get. The servers are those of the slow tests.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from check_projects import PROJECTS, RealProject
from seeded_edits import Edit, seeded_edits

from support.editor import RICH, Editor
from support.model import edits
from support.project import Project
from support.servers import add_toolchain, checked_card, stop_turn

# A line of the oracle's output is a finding if it has a position, as in `:3:14` or `(3,14)`.
POSITION = re.compile(r":\d+:\d+|\(\d+,\d+\)")
HEADER = """\
| Project | Breaks | Caught | Missed, as "not checked" | Falsely clean | Harmless | False alarms \
| Harmless, but "not checked" | Warm check | Oracle | Ratio |
|---|---|---|---|---|---|---|---|---|---|---|"""


class Outcome(NamedTuple):
    is_break: bool
    state: str
    check_seconds: float
    oracle_seconds: float


def run_oracle(real: RealProject, folder: Path, env: dict[str, str]) -> Counter[str]:
    """Return the oracle's findings, without their positions, which an edit may shift."""
    done = subprocess.run(
        real.oracle, shell=True, cwd=folder, env=env, capture_output=True, text=True
    )
    lines = (done.stdout + done.stderr).splitlines()
    return Counter(POSITION.sub("", line) for line in lines if POSITION.search(line))


def propose(editor: Editor, edit: Edit) -> tuple[dict, float]:
    """Return the check on the edit's card, and the time from the model's reply to that check."""
    replied_at: list[float] = []
    reply = edits(edit.name, edit.before, edit.after)
    editor.chat(reply.after(lambda: replied_at.append(time.perf_counter())))
    check = checked_card(editor)["check"]
    seconds = time.perf_counter() - replied_at[0]
    stop_turn(editor)
    return check, seconds


def measure(real: RealProject, folder: Path, *, each: int, seed: int) -> list[Outcome]:
    (folder / "download").mkdir()
    copy = real.download(folder / "download")
    project = Project(folder)
    shutil.copytree(copy, project.root, dirs_exist_ok=True)
    add_toolchain(project, real.program)
    names = [path.relative_to(copy).as_posix() for path in copy.glob(real.sources)]
    all_edits = list(seeded_edits(copy, names, real.mutations, each=each, seed=seed))
    baseline = run_oracle(real, copy, project.env)
    outcomes = []
    try:
        editor = Editor(project, RICH)
        _, seconds = propose(editor, all_edits[-1])
        print(f"{real.title}: the first check took {seconds:.1f} s", file=sys.stderr)
        for edit in all_edits:
            check, check_seconds = propose(editor, edit)
            (copy / edit.name).write_bytes(edit.after.encode())
            start = time.perf_counter()
            found = run_oracle(real, copy, project.env) - baseline
            oracle_seconds = time.perf_counter() - start
            (copy / edit.name).write_bytes(edit.before.encode())
            outcomes.append(Outcome(bool(found), check["state"], check_seconds, oracle_seconds))
            if check["state"] != ("problems" if found else "clean"):
                print(
                    f"  {edit.kind} at {edit.name}:{edit.line}\n"
                    f"    Creor:  {check['summary'][:200]}\n"
                    f"    oracle: {next(iter(found), 'nothing new')[:200]}",
                    file=sys.stderr,
                )
    finally:
        project.close()
    return outcomes


def table_row(title: str, outcomes: list[Outcome]) -> str:
    breaks = Counter(outcome.state for outcome in outcomes if outcome.is_break)
    harmless = Counter(outcome.state for outcome in outcomes if not outcome.is_break)
    check_seconds = median(outcome.check_seconds for outcome in outcomes)
    oracle_seconds = median(outcome.oracle_seconds for outcome in outcomes)
    cells = [
        title,
        *(breaks.total(), breaks["problems"], breaks["unchecked"], breaks["clean"]),
        *(harmless.total(), harmless["problems"], harmless["unchecked"]),
        f"{check_seconds * 1000:,.0f} ms",
        f"{oracle_seconds * 1000:,.0f} ms",
        f"{check_seconds / oracle_seconds:.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the checks on seeded edits.")
    parser.add_argument("projects", nargs="*", default=list(PROJECTS))
    parser.add_argument("--each", type=int, default=8, help="how many edits of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(HEADER)
    for name in options.projects:
        with tempfile.TemporaryDirectory() as folder:
            outcomes = measure(PROJECTS[name], Path(folder), each=options.each, seed=options.seed)
        print(table_row(PROJECTS[name].title, outcomes), flush=True)


if __name__ == "__main__":
    main()
