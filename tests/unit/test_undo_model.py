"""No content that the user wrote is ever unrecoverable, whatever happens in whatever order.

Two Creors share one real folder, git repository and journal. Their edits and commands are
interleaved at random with the user's saves, git operations, undos, redos and rewinds.

Each line that anyone writes is unique, and the model is two sets of the user's lines:

- `precious` holds each line until the user removes it. It must always be in a file, in git, in a
  saved version, or in a turn that can still be undone. At the end the test undoes every turn, and
  looks again without that last excuse.
- `untouched` holds each line until the agent touches its file. It must simply stay on the disk.

Besides, each file that an undo, a redo or a rewind replaces must be among the saved versions.
"""

import asyncio
import os
import random
import re
import shutil
import subprocess
from contextlib import suppress
from itertools import count

import pytest

from creor.agent.history import undoing
from creor.agent.state.project import Project
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.protocol.messages import Prompt
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.journal.store import JournalTurn

NAMES = ["a.txt", "b.txt", "src/c.txt", "src/d.txt", ".env", "src/dev.db"]
STEPS = 60
QUICK_SEEDS = 6
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] if seed >= QUICK_SEEDS else [])
    for seed in range(int(os.environ.get("CREOR_TEST_UNDO_SEEDS", "24")))
]


def user_lines(data):
    return set(re.findall(r"user \d+;", data.decode()))


class Creor:
    """One Creor process, with one session."""

    def __init__(self, root, home):
        self.project = Project(root, home)
        self.log = self.project.sessions.create()
        self.turn = None
        self.command = None

    def begin_turn(self, name):
        self.turn = JournalTurn(name, self.log.id, name)
        with self.log.writing():
            self.log.append(Prompt(turn=name, prompt=name))


class World:
    def __init__(self, folder, seed, run):
        self.run = run
        self.random = random.Random(seed)
        self.numbers = count()
        self.root = folder / "root"
        self.root.mkdir()
        self.home = Home(folder / "state", folder / "state")
        self.creors = [Creor(self.root, self.home) for _ in range(2)]
        self.precious = set()
        self.untouched = set()
        self.in_git = set()
        self.trace = []
        (self.root / ".gitignore").write_text(".env\n*.db\n")
        self.git("init", "-qb", "main")
        for name in NAMES:
            self.write(name, [self.new_line("user") for _ in range(4)])
        self.precious = self.on_disk()
        self.commit()
        self.git("switch", "-qc", "other")
        self.write("a.txt", [*self.lines("a.txt"), self.new_line("upstream")])
        self.write("up/e.txt", [self.new_line("upstream")])
        self.commit()
        self.git("switch", "-q", "main")
        for creor in self.creors:
            creor.begin_turn(f"turn{next(self.numbers)}")

    # The files.

    def new_line(self, author):
        return f"{author} {next(self.numbers)};\n"

    def lines(self, name):
        path = self.root / name
        return path.read_text().splitlines(keepends=True) if path.exists() else []

    def write(self, name, lines):
        (self.root / name).parent.mkdir(exist_ok=True)
        self.trace.append(f"  write {name}: {''.join(lines)!r}")
        (self.root / name).write_text("".join(lines))

    def changed(self, lines, author):
        """Return the lines with a new one, which may take the place of an old one."""
        place = self.random.randint(0, len(lines))
        rest = place + self.random.randint(0, 1)
        return [*lines[:place], self.new_line(author), *lines[rest:]]

    def contents(self):
        paths = [path for path in self.root.rglob("*") if ".git" not in path.parts]
        return {path.read_bytes() for path in paths if path.is_file()}

    def on_disk(self):
        return user_lines(b"".join(self.contents()))

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.root.parent)}
        self.trace.append(f"  git {arguments}")
        command = ["git", *who, *arguments]
        return subprocess.run(command, cwd=self.root, env=environment, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work")
        self.in_git |= user_lines(self.git("log", "-p", "--format=", "-1").stdout)

    # What the user does.

    def user_saves(self, creor):
        name = self.random.choice(NAMES)
        old = self.lines(name)
        new = self.changed(old, "user")
        buffers = creor.project.workspace.buffers
        buffers.opened(self.root / name, "".join(new))
        self.write(name, new)
        buffers.saved(self.root / name)
        buffers.closed(self.root / name)
        creor.project.claims.wait_for_saves()
        old_lines, new_lines = (user_lines("".join(each).encode()) for each in (old, new))
        self.precious = (self.precious - old_lines) | new_lines
        self.untouched = (self.untouched - (old_lines - new_lines)) | (new_lines - old_lines)

    def user_uses_git(self, creor):
        """These git commands refuse to destroy anything."""
        choice = self.random.choice(
            ["commit", "switch main", "switch other", "merge --ff-only other"]
        )
        if choice == "commit":
            self.commit()
        else:
            self.git(*choice.split())
        self.untouched -= self.in_git

    def user_undoes(self, creor):
        self.run(undoing.replay(creor.project, None, undo=True, skip_conflicts=self.maybe()))

    def user_redoes(self, creor):
        self.run(undoing.replay(creor.project, None, undo=False, skip_conflicts=self.maybe()))

    def user_rewinds(self, creor):
        if creor.command is None:
            turn = self.random.choice(creor.log.prompts()).turn
            self.run(
                undoing.rewind(
                    creor.project,
                    creor.log,
                    turn,
                    files=True,
                    conversation=self.maybe(),
                    skip_conflicts=self.maybe(),
                )
            )

    def user_undoes_a_file(self, creor):
        turns = creor.project.journal.turns()
        if turns:
            turn = self.random.choice(turns)
            for file in creor.project.changed_files.of_turn(turn).files[:1]:
                hunk_id = self.random.choice([None, file.hunks[0].id])
                self.run(undoing.take_back(creor.project, turn.id, self.root / file.path, hunk_id))

    def maybe(self):
        return self.random.random() < 0.5

    # What the agent does.

    def touch(self, *names):
        for name in names:
            self.untouched -= user_lines("".join(self.lines(name)).encode())

    def agent_edits(self, creor):
        name, other = self.random.sample(NAMES, 2)
        self.touch(name)
        draft = PendingEdits(creor.project.workspace)
        action = self.random.choice(["write", "write", "delete", "move"])
        if action == "write":
            draft.write(self.root / name, "".join(self.changed(self.lines(name), "agent")))
        elif action == "delete":
            draft.delete(self.root / name)
        else:
            draft.move(self.root / name, self.root / other)
        record = creor.project.recorder.record_edit
        self.run(
            creor.project.lander.land(draft.changes(), lambda steps: record(creor.turn, steps))
        )

    def command_acts(self, creor):
        if creor.command is None:
            creor.command = creor.project.recorder.begin(creor.turn, "")
        name, other = (self.root / each for each in self.random.sample(NAMES, 2))
        action = self.random.choice(["change", "change", "wipe", "rm", "rm -r", "mv", "cp", "git"])
        self.trace.append(f"  {action} {name.name} {other.name}")
        relative = name.relative_to(self.root).as_posix()
        self.touch(*NAMES if action in ("rm -r", "git") else [name, other])
        with suppress(FileNotFoundError):
            if action == "change":
                self.write(relative, self.changed(self.lines(relative), "agent"))
            elif action == "wipe":
                self.write(relative, [self.new_line("agent")])
            elif action == "rm":
                name.unlink()
            elif action == "rm -r":
                shutil.rmtree(self.root / "src")
            elif action == "mv":
                name.rename(other)
            elif action == "cp":
                shutil.copyfile(name, other)
            else:
                self.command_uses_git()
        creor.command.lease.beat()

    def command_uses_git(self):
        choices = ["commit", "reset --hard", "reset --hard other", "switch -f main", "clean -fdx"]
        choice = self.random.choice(choices)
        if choice == "commit":
            self.commit()
        else:
            self.git(*choice.split())

    def command_ends(self, creor):
        if creor.command:
            creor.project.recorder.finish(creor.command)
            creor.command = None

    def turn_ends(self, creor):
        self.command_ends(creor)
        creor.begin_turn(f"turn{next(self.numbers)}")

    def creor_is_killed(self, creor):
        if creor.command:
            creor.command.lease.release()
            self.run(creor.project.close())
            self.creors[self.creors.index(creor)] = fresh = Creor(self.root, self.home)
            fresh.begin_turn(f"turn{next(self.numbers)}")

    # The checks.

    def saved_contents(self):
        recovery = self.creors[0].project.recovery
        return {recovery.bytes_of(version.number) for version in recovery.listed()}

    def recoverable(self):
        return self.on_disk() | self.in_git | user_lines(b"".join(self.saved_contents()))

    def held_by_turns(self):
        journal = self.creors[0].project.journal
        steps = [step for turn in journal.turns() for step in journal.steps(turn.id)]
        contents = filter(None, (journal.get(step.before) for step in steps))
        return {line for content in contents for line in user_lines(content.data)}

    def is_quiet(self):
        return all(creor.command is None for creor in self.creors)

    def play(self):
        actions = {
            self.user_saves: 5,
            self.user_uses_git: 1,
            self.user_undoes: 3,
            self.user_redoes: 2,
            self.user_rewinds: 1,
            self.user_undoes_a_file: 1,
            self.agent_edits: 3,
            self.command_acts: 5,
            self.command_ends: 4,
            self.turn_ends: 4,
            self.creor_is_killed: 0.5,
        }
        for action in self.random.choices(list(actions), list(actions.values()), k=STEPS):
            creor = self.random.choice(self.creors)
            self.trace.append(f"{self.creors.index(creor)}: {action.__name__}")
            before = self.contents()
            with suppress(CreorError):  # A refusal is fine, so long as nothing is lost.
                action(creor)
            if action.__name__.startswith(("user_undoes", "user_redoes", "user_rewinds")):
                assert before <= self.contents() | self.saved_contents(), "\n".join(self.trace)
            for each in self.creors:
                if not each.log.prompts():
                    each.begin_turn(f"turn{next(self.numbers)}")
            missing = self.untouched - self.on_disk()
            assert not missing, "\n".join(self.trace)
            if self.is_quiet():
                self.creors[0].project.recorder.settle_interrupted()
                lost = self.precious - self.recoverable() - self.held_by_turns()
                assert not lost, "\n".join(self.trace)
        self.undo_everything()
        lost = self.precious - self.recoverable()
        assert not lost, "\n".join(self.trace)

    def undo_everything(self):
        for creor in self.creors:
            self.command_ends(creor)
        project = self.creors[0].project
        while self.run(undoing.next_turns(project, undo=True)):
            self.run(undoing.replay(project, None, undo=True, skip_conflicts=True))

    def close(self):
        for creor in self.creors:
            self.run(creor.project.close())


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_that_the_user_wrote_is_ever_unrecoverable(tmp_path, seed):
    with asyncio.Runner() as runner:
        world = World(tmp_path.resolve(), seed, runner.run)
        try:
            world.play()
        finally:
            world.close()
