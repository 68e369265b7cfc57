import os
import resource

from support.model import edits, reads, runs, together, uses, writes


def test_write_makes_folders(project):
    project.turn(writes("a/b/c é.txt", "x\n"))
    assert project.files() == {"a/b/c é.txt": b"x\n"}


def test_write_needs_a_read_of_the_present_content(project):
    project.add({"f": "a\n"})
    late = writes("f", "2\n").after(lambda: project.add({"f": "mine\n"}))
    run = project.turn(writes("f", "1\n"), reads("f"), late)
    assert "not read it" in run.of_type("tool_end")[0]["output"]
    assert "changed since" in run.last["output"]
    assert project.files() == {"f": b"mine\n"}


def test_the_models_own_changes_keep_it_up_to_date(project):
    run = project.turn(
        writes("f", "a\n"), edits("f", "a", "b"), runs("touch f"), writes("f", "c\n")
    )
    assert (run.statuses, project.files()) == (["ok"] * 4, {"f": b"c\n"})
    assert "Changed since" not in str(project.model.requests[-1])


def test_links_and_modes_survive(project):
    project.add({"real": "a\n"})
    (project / "real").chmod(0o751)
    (project / "soft").symlink_to("real")
    os.link(project / "real", project / "hard")
    project.turn(
        edits("soft", "a", "b"),
        uses("apply_patch", patch="*** Update File: hard\n*** Move to: moved\n"),
    )
    assert project.files() == dict.fromkeys(["real", "soft", "moved"], b"b\n")
    assert (project / "soft").is_symlink() and (project / "moved").samefile(project / "real")
    assert (project / "real").stat().st_mode & 0o777 == 0o751


def test_deleting_a_link_leaves_its_target(project):
    project.add({"real": "a\n"})
    (project / "soft").symlink_to("real")
    project.turn(uses("apply_patch", patch="*** Begin Patch\n*** Delete File: soft\n*** End Patch"))
    assert os.listdir(project.root) == ["real"]


def test_several_edits_of_one_reply_all_land_around_a_failed_one(project):
    project.add({"f": "a\nb\nc\n"})
    run = project.turn(
        together(edits("f", "a", "A"), edits("f", "zzz", "y"), edits("f", "A\nb", "A\nB"))
    )
    assert (sorted(run.statuses), project.files()) == (["error", "ok", "ok"], {"f": b"A\nB\nc\n"})


def test_multiedit_spans_files_and_is_all_or_nothing(project):
    def change(name, old):
        return {"file_path": name, "old_string": old, "new_string": "x"}

    project.add({"f": "a\n", "g": "b\n"})
    project.turn(uses("multiedit", edits=[change("f", "a"), change("g", "zzz")]))
    assert "Edit 2 failed" in project.model.told
    assert project.files() == {"f": b"a\n", "g": b"b\n"}
    project.turn(uses("multiedit", edits=[change("f", "a"), change("g", "b")]))
    assert project.files() == {"f": b"x\n", "g": b"x\n"}


def test_a_dry_run_shows_the_result_and_needs_no_right_to_edit(project):
    patch = uses("apply_patch", patch="--- a/f\n+++ b/f\n@@\n-a\n+b\n", dry_run=True)
    assert project.add({"f": "a\n"}).turn(patch, flags=[]).statuses == ["ok"]
    assert "+b" in project.model.told and project.files() == {"f": b"a\n"}


def test_a_write_that_fails_halfway_is_rolled_back(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    project.add({"a": "1\n", "z": "old\n" * 1000})
    grow = edits("z", "old", "y" * 3000, replace_all=True)
    run = project.turn(
        together(edits("a", "1", "2"), writes("new/f", "x"), grow), preexec_fn=limit_file_size
    )
    assert run.statuses == ["error"] * 3 and "Nothing was changed" in run.last["output"]
    assert project.files() == {"a": b"1\n", "z": b"old\n" * 1000}
    assert not (project / "new").exists()
