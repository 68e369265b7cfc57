"""What a check adds to an edit in 2,000 files, with ty warm: python tests/benchmarks/check_cost.py

A step's time runs from one request to the next. Steps that edit a `.txt` twin, which is not
checked, alternate with those that edit the Python file.
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.model import edits, says
from support.project import Project

FILES, ROUNDS = 2_000, 30
BODY = "".join(f"\n\ndef step_{n}(x: int) -> int:\n    return x + {n}\n" for n in range(20))


def measure(users, breaks):
    with tempfile.TemporaryDirectory() as folder:
        project, asked = Project(Path(folder)), []
        user = "from core import step_1\n\nstep_1(1)\n"
        project.add({f"p{n // 50}/m{n}.py": user * (n < users) + BODY for n in range(FILES)})
        project.add(dict.fromkeys(["core.py", "core.txt"], f"VALUE = {'v' * breaks}0;\n{BODY}"))
        script = [
            edits(name, f"{n};", f"{n + 1};")
            for n in range(ROUNDS)
            for name in ("core.txt", "core.py")
        ]
        timed = [
            each.after(lambda: asked.append(time.perf_counter())) for each in [*script, says(".")]
        ]
        run = project.turn(*timed, flags=["--auto", "low", "--disabled-tools", "bash"])
        project.close()
    counts = [event["check"]["count"] for event in run.of_type("diagnostics")]
    assert (set(run.statuses), counts) == ({"ok"}, [1] * ROUNDS * breaks)
    steps = [(later - earlier) * 1000 for earlier, later in pairwise(asked)]
    return median(steps[2::2]), median(steps[3::2]), steps[1]


print(
    "| The edited file | unchecked | checked | added | ratio | first check |\n" + "|---" * 6 + "|"
)
for users, breaks in ((0, False), (5, False), (5, True), (50, False)):
    plain, checked, first = measure(users, breaks)
    name = f"has {users} users" + ", and gets a problem" * breaks
    times = " | ".join(f"{each:.0f} ms" for each in (plain, checked, checked - plain))
    print(f"| {name} | {times} | {checked / plain:.1f} | {first:.0f} ms |")
