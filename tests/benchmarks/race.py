"""Creor against pi, in one scripted session: python tests/benchmarks/race.py --pi PATH/TO/pi

The model answers at once, so the time is the agent's own. The agents take turns, run by run.
"""

import argparse
import gc
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from creor.sandbox.scratch import remove_tree
from support.model import edits, reads, runs, says, uses
from support.project import CREOR, Project

KINDS = ("read", "search", "edit", "command")
MARK = "was_edited"  # Each edit puts this word into a function.


class Function(NamedTuple):
    """A function that the session reads, searches for, or edits."""

    file: str
    name: str
    signature: str  # This is the whole first line, with its end.

    def with_new_parameter(self):
        """Return the old and the new text of an edit after which importers have to be checked."""
        return self.signature, self.signature.replace("):\n", f", {MARK}=False):\n")

    def with_new_statement(self):
        """Return the old and the new text of an edit that no other file can notice."""
        return self.signature, f"{self.signature}    {MARK} = True\n"


EDITS = {"signature": Function.with_new_parameter, "body": Function.with_new_statement}


def generate(project, file_count):
    def text_of(number):
        functions = (f"def step_{number}_{n}(x):\n    return x * {n}\n" for n in range(6))
        return "\n\n".join([f"STATE = {number}\n", *functions])

    names = [f"part{number % 40}/unit{number}.py" for number in range(file_count)]
    project.add({name: text_of(number) for number, name in enumerate(names)})
    for command in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "first"]):
        project.git(*command)
    project.git("gc", "-q")  # A clone has its objects in a pack.
    return [
        Function(name, f"step_{number}_3", f"def step_{number}_3(x):\n")
        for number, name in enumerate(names)
    ]


def steps_for(functions, command):
    """Return Creor's steps that read, search for and edit each function, and then run `command`."""
    script = []
    for function in functions:
        script += [
            reads(function.file),
            uses("grep", pattern=function.name),
            edits(function.file, *function.with_new_parameter()),
            runs(command),
        ]
    return script


def copy_checkout(project, folder):
    """Return one function of each small Python file that has a name of its own."""
    subprocess.run(["cp", "-a", f"{folder}/.", project.root], check=True)
    project.git("status")  # This brings git's index up to date with the copies.
    functions = []
    for name in project.git("ls-files", "-z", "*.py").decode().split("\0")[:-1]:
        text = (project / name).read_text(errors="replace")
        found = re.search(r"\n\n\n(def (\w{12,})\(\w[\w, =]*\):\n)", text)
        if found and len(text) < 8_000 and text.count(f"def {found[2]}(") == 1:
            functions.append(Function(name, found[2], found[1]))
    return functions


class Creor:
    read, edit = staticmethod(reads), staticmethod(edits)

    def __init__(self, project, function):
        self.argv = [CREOR, "exec", "--json", "--auto", "high", "go"]
        self.late_checks = 0  # This counts those of the last run.
        start = f"def {function.name}("
        breaks = edits(function.file, start, f"STATE = lost\n{start}")
        run = project.turn(breaks, runs("touch ../escaped"))
        assert not (project / "../escaped").exists(), "the sandbox is off"
        assert run.of_type("diagnostics")[-1]["check"]["count"], "diagnostics are off"
        project.git("checkout", ".")

    def verify(self, project, log):
        events = map(json.loads, log.splitlines())
        self.late_checks = sum(e.get("check", {}).get("state", "clean") != "clean" for e in events)
        assert project.creor("undo").code == 0 and not project.git("status", "--porcelain")


class Pi:
    def __init__(self, project, program):
        models = [{"id": "scripted", "contextWindow": 1_000_000}]
        local = {"baseUrl": project.model.url, "api": "openai-completions", "models": models}
        (settings := project.home / ".pi/agent/models.json").parent.mkdir(parents=True)
        settings.write_text(json.dumps({"providers": {"local": local | {"apiKey": "made-up"}}}))
        project.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        tools = "read,grep,edit,write,bash"
        self.argv = [program, "--mode", "json", "--model", "local/scripted", "--tools", tools]
        self.argv += ["-p", "go"]

    def read(self, name):
        return uses("read", path=name)

    def edit(self, name, old, new):
        return uses("edit", path=name, edits=[{"oldText": old, "newText": new}])

    def verify(self, project, log):
        project.git("checkout", ".")
        project.git("clean", "-f")


def megabytes(process):
    """Of the whole tree. A child that has not yet started its program is not counted again."""
    sizes = {}
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                sizes[tuple(each.cmdline())] = each.memory_info().rss
    return sum(sizes.values()) / 2**20


def play(project, agent, steps, functions, edit):
    cycles = steps // 4
    edited = functions[:cycles]
    searched = functions[-cycles:]
    asked = []
    sizes = [0]
    script = []
    for function, other in zip(edited, searched, strict=True):
        script += [
            agent.read(function.file),
            uses("grep", pattern=f"def {other.name}"),
            agent.edit(function.file, *edit(function)),
            runs("true > ran" if function is edited[-1] else "true"),
        ]
    project.model.requests.clear()
    project.model.will(
        *(lambda _, a=a: asked.append(time.perf_counter()) or a for a in [*script, says("Done.")])
    )
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = psutil.Popen(
            agent.argv, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, stdout=log
        )
        next_look = began
        while process.poll() is None:
            if time.perf_counter() > next_look:
                sizes.append(megabytes(process))
                next_look += 0.1
            time.sleep(0.01)
        whole = time.perf_counter() - began
        first, last = (json.dumps(project.model.requests[n]) for n in (0, -1))
        for function, other in zip(edited, searched, strict=True):
            assert f"def {function.name}(" in last and other.file in last
            assert MARK in (project / function.file).read_text()
        assert process.returncode == 0 and (project / "ran").exists()
        log.seek(0)
        agent.verify(project, log.read())
    gaps = [1000 * (end - start) for start, end in pairwise(asked)]
    per_cycle = [sum(gaps[n : n + 4]) for n in range(0, steps, 4)]
    second, fourth = (median(per_cycle[q * cycles // 4 : (q + 1) * cycles // 4]) for q in (1, 3))
    return {
        "cold start, s": asked[0] - began,
        "whole run, s": whole,
        "peak memory, MB": max(sizes),
        "first ten steps, s": sum(gaps[:10]) / 1000,
        "first request, KB": len(first) / 1000,
        "last quarter / second": fourth / second,
    } | {f"{kind}, ms": median(gaps[n::4]) for n, kind in enumerate(KINDS)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pi", required=True)
    parser.add_argument("--steps", type=int, default=40, choices=range(16, 2001, 4), metavar="N")
    parser.add_argument("--files", type=int, default=2_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--checkout", help="race in a copy of this git checkout")
    parser.add_argument("--edit", choices=EDITS, default="signature", help="what each edit changes")
    parser.add_argument("--first", action="store_true", help="delete Creor's state before each run")
    options = parser.parse_args()
    gc.disable()  # The scripted model keeps each request, and would pause to look through them.
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        if options.checkout:
            functions = copy_checkout(project, options.checkout)
        else:
            functions = generate(project, options.files)
        creor = Creor(project, functions[0])
        results = {creor: [], Pi(project, options.pi): []}
        for steps in [16] + [options.steps] * options.runs:  # The first run warms the caches.
            for agent, found in results.items():
                if options.first and agent is creor:
                    remove_tree(project.state)
                found.append(play(project, agent, steps, functions, EDITS[options.edit]))
        project.close()
    ours, theirs = (found[1:] for found in results.values())
    print(f"{'':24}{'Creor':>8}{'pi':>8}{'ratio':>8}")
    for key in ours[0]:
        a, b = (median(each[key] for each in found) for found in (ours, theirs))
        print(f"{key:24}{a:8.2f}{b:8.2f}{a / b:8.2f}")
    print(f"Checks that were late or incomplete, in Creor's last run: {creor.late_checks}")


if __name__ == "__main__":
    main()
