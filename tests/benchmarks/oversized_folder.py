"""How soon undo gives up on a folder past its limit: python tests/benchmarks/oversized_folder.py

The folder is no repository, as a home folder is none. A scripted model answers at once.
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.model import runs, says
from support.project import Project

FILE_COUNT = 260_000
FILES_IN_A_FOLDER = 50


def measure(project):
    """Return the seconds that each of three commands takes, and the texts of the progress."""
    asked = []
    answers = [*(runs(f"touch made{number}") for number in range(3)), says("Done.")]
    run = project.turn(*(each.after(lambda: asked.append(time.perf_counter())) for each in answers))
    assert run.statuses == ["ok"] * 3
    assert sum("Undo does not cover" in each["text"] for each in run.of_type("notice")) == 3
    seconds = [later - earlier for earlier, later in pairwise(asked)]
    return seconds, [each["text"] for each in run.of_type("activity")]


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.add({f"d{n // FILES_IN_A_FOLDER}/f{n}": "text\n" for n in range(FILE_COUNT)})
        for label in ("The first run", "The next run"):
            seconds, progress = measure(project)
            print(f"{label}: the commands take", ", ".join(f"{each:.2f} s" for each in seconds))
            print("  It shows:", *progress, sep="\n    ")
        project.close()


if __name__ == "__main__":
    main()
