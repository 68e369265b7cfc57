"""What a draft costs to start, to work in and on disk: python tests/benchmarks/drafts.py

The start is compared with the usual way to a private copy: `git worktree add`, and then `npm ci`
with a warm cache. The first install needs the network. The model answers at once.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from race import KINDS, generate, steps_for

from support.editor import RICH, Editor
from support.model import says
from support.project import Project

PACKAGES = ("vitest@3", "vite@6", "typescript@5", "eslint@9")
CYCLES = 25
TYPING_SECONDS = 3  # The user chooses Draft, and then writes the message.


def npm(folder, *arguments):
    command = ["npm", *arguments, "--no-audit", "--no-fund"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def make_project(folder, file_count):
    project = Project(folder)
    project.add({".gitignore": "node_modules\n", "package.json": "{}"})
    npm(project.root, "install", "-D", *PACKAGES)
    functions = generate(project, file_count)
    os.sync()
    return project, functions[:CYCLES]


def time_worktree(project):
    folder = project.folder / "worktree"
    began = time.perf_counter()
    project.git("worktree", "add", "--detach", folder)
    npm(folder, "ci", "--prefer-offline")
    seconds = time.perf_counter() - began
    shutil.rmtree(folder)
    project.git("worktree", "prune")
    return seconds


def time_draft(project, *, is_chosen_first):
    """Return the seconds from sending a message until the model has its request."""
    editor = Editor(project, RICH)
    settings = {"draft": True} if is_chosen_first else None
    editor.session_id = editor.request("creor/settings", settings=settings)["session_id"]
    time.sleep(TYPING_SECONDS)
    asked = []
    began = time.perf_counter()
    editor.chat(says("Done.").after(lambda: asked.append(time.perf_counter())), prompt="/draft go")
    editor.finish()
    assert editor.events("draft")
    editor.request("creor/close", session_id=editor.session_id)
    editor.server.terminate()
    return asked[0] - began


def time_steps(project, functions, *flags):
    """Return the milliseconds of each step, from one request to the next."""
    script = steps_for(functions, "true > ran")
    asked = []

    def timed(answer):
        return answer.after(lambda: asked.append(time.perf_counter()))

    project.model.will(*map(timed, [*script, says("Done.")]))
    process = project.spawn("exec", "--json", "--auto", "medium", *flags, "go")
    events = [json.loads(line) for line in process.stdout]
    assert process.wait() == 0
    assert {each["status"] for each in events if each["type"] == "tool_end"} == {"ok"}
    return [1000 * (end - start) for start, end in pairwise(asked)]


def measure(project, functions, run_count):
    starts = {"worktree": [], "chosen": [], "cold": []}
    steps = {"direct": [], "draft": []}
    time_steps(project, functions)  # This takes undo's first snapshot, which is not counted.
    for _ in range(run_count):
        project.git("checkout", ".")
        project.git("clean", "-f")
        starts["worktree"].append(time_worktree(project))
        starts["chosen"].append(time_draft(project, is_chosen_first=True))
        starts["cold"].append(time_draft(project, is_chosen_first=False))
        steps["draft"].append(time_steps(project, functions, "--draft"))
        [listed] = project.creor("drafts", "--json").events
        assert (listed["kind"], listed["summary"]["file_count"]) == ("overlay", CYCLES + 1)
        project.creor("drafts", "discard")
        steps["direct"].append(time_steps(project, functions))

    worktree = median(starts["worktree"])
    print(f"Worktree and install: {worktree:.2f} s")
    for name in ("chosen", "cold"):
        seconds = median(starts[name])
        print(f"Start, {name}: {seconds:.3f} s, ratio {seconds / worktree:.3f}")
    for index, kind in enumerate(KINDS):
        direct, draft = (median(median(run[index::4]) for run in runs) for runs in steps.values())
        print(f"{kind}: {direct:.1f} ms, in a draft {draft:.1f} ms, ratio {draft / direct:.2f}")
    direct, draft = (median(map(sum, runs)) for runs in steps.values())
    print(f"All steps: {direct:.0f} ms, in a draft {draft:.0f} ms, ratio {draft / direct:.2f}")
    index_bytes = (project / ".git/index").stat().st_size
    print(f"Disk: {listed['size_bytes'] >> 10} KiB, of which git's index is {index_bytes >> 10}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project, functions = make_project(Path(folder), options.files)
        try:
            measure(project, functions, options.runs)
        finally:
            project.close()


if __name__ == "__main__":
    main()
