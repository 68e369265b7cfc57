import re

from creor.sessions.artifacts import Artifacts
from support.model import runs, says, uses
from support.project import EVERYTHING, KEY


def asks_artifact(**arguments):
    def answer(request):
        [name, *_] = re.findall(r"art_\w{12}", str(request["messages"]))
        return uses("artifact", id=name, **arguments)

    return answer


def test_a_long_output_can_be_searched_and_paged(project):
    project.add({"key": KEY})
    run = project.turn(
        runs("seq 50000; cat key; echo; printf 'x%.0s' {1..4000}; echo -middle; seq 50000"),
        asks_artifact(pattern="^4999[89]$|key|middle", offset=49_999, limit=3),
        asks_artifact(offset=25_000, limit=2),
        asks_artifact(pattern="("),
        says("Done."),
    )
    stub, found, page, bad = (event["output"] for event in run.of_type("tool_end"))
    assert len(stub) <= 30_000 and stub.startswith("1\n2\n") and stub.endswith("\n50000")
    assert found.splitlines() == [
        "49999\t49999",
        "50001\t[provider key]",
        "50004\t-middle",
        "[There is more. Use offset=100002.]",
    ]
    assert page.startswith("25000\t25000\n25001\t25001\n[There is more") and "regex" in bad

    other = project.turn(uses("artifact", id=re.search(r"art_\w+", stub)[0]))
    assert other.statuses == ["error"]


def test_a_gigabyte_of_output_leaves_memory_flat_and_the_store_small(project):
    def note_memory():
        with open(f"/proc/{process.pid}/status") as file:
            peak = int(re.search(r"VmHWM:\s*(\d+)", file.read())[1]) * 1024
        peaks.append(peak)

    peaks = []
    flood = runs("yes 'a line of a chatty program' | head -c 1000000000; echo the-end")
    project.model.will(flood.after(note_memory), says("Done.").after(note_memory))
    process = project.spawn("exec", "--json", *EVERYTHING, "go")
    process.communicate()
    assert "the-end" in project.model.told and "art_" in project.model.told
    assert peaks[1] - peaks[0] < 150e6
    [stored] = project.state.glob("sessions/*/artifacts/*")
    assert stored.stat().st_size < 18e6 and b"bytes were not kept" in stored.read_bytes()


def test_the_oldest_artifacts_are_deleted_at_the_quota(tmp_path):
    artifacts = Artifacts(tmp_path, "s", quota_bytes=2500)
    names = [re.search(r"art_\w+", artifacts.fit(str(n) * 1000, 300))[0] for n in range(5)]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) == 2000
    assert artifacts.path(names[-1]).read_text() == "4" * 1000
