"""What a step costs in a small and in a large repository: python tests/benchmarks/undo_scaling.py

A model that answers at once drives the real `creor exec`. A step's time runs from one request to
the next, so it holds all that Creor does for the call.
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.model import edits, runs, says
from support.project import Project

SIZES = (2_000, 50_000)
ROUNDS = 30


def measure(size):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        body = "".join(f"\n\ndef step_{n}(x):\n    return x + {n}\n" for n in range(20))
        project.add({f"p{n // 50}/m{n}.py": f"VALUE = 'old {n}'\n{body}" for n in range(size)})
        project.add({".gitignore": "*.log\nbuild/\n"})
        for command in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "1"], ["gc"]):
            project.git(*command)
        time.sleep(2)  # A younger file is read twice, in case it changes under one time stamp.
        script = [runs("true")]
        for n in range(ROUNDS):
            script += [edits(f"p0/m{n}.py", "old", "new"), runs(f"echo '# {n}' >> p1/m{50 + n}.py")]
        asked = []

        def gaps(*answers):
            asked.clear()
            timed = [
                a.after(lambda: asked.append(time.perf_counter())) for a in (*answers, says("."))
            ]
            assert set(project.turn(*timed).statuses) == {"ok"}
            return [(later - earlier) * 1000 for earlier, later in pairwise(asked)]

        first, *steps = gaps(*script)
        started = time.perf_counter()
        assert f"{2 * ROUNDS} files" in project.creor("undo").stdout
        undo = (time.perf_counter() - started) * 1000
        [again] = gaps(runs("true"))
        project.close()
    return {
        "edit step": median(steps[::2]),
        "command step, one file changed": median(steps[1::2]),
        f"`creor undo` of {2 * ROUNDS} files": undo,
        "first snapshot": first,
        "first command of a later run": again,
    }


if __name__ == "__main__":
    small, large = map(measure, SIZES)
    print(f"| | {SIZES[0]:,} files | {SIZES[1]:,} files | ratio |\n|---|---|---|---|")
    for name in small:
        few, many = small[name], large[name]
        print(f"| {name} | {few:,.0f} ms | {many:,.0f} ms | {many / few:.2f} |")
