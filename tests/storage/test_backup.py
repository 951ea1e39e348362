from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from farlane.storage.backup import back_up, carry_over, restore
from farlane.storage.clips import list_clips
from farlane.storage.database import DatabaseError
from farlane.storage.errors import FarlaneError
from farlane.storage.wording import explained
from farlane.storage.workspace import Workspace
from support.filled import add_filled_clip, all_boxes, all_rows, receding
from support.team import environment, secrets_of


def add_recorded_clip(workspace, path):
    path.write_bytes(path.name.encode())
    columns = {"fingerprint": path.stem, "recording": str(path), "provenance": {"file": {"path": str(path)}}}
    add_filled_clip(workspace, "road", path.stem, [receding(1)], **columns)


def recordings(workspace):
    with workspace.reading() as db:
        places = [workspace.locate(clip.recording) for clip in list_clips(db)]
    return [home.read_bytes(key) for home, key in places if home.exists(key)]


def test_a_backup_is_restored_whole_by_the_commands(workspace, tmp_path, farlane):
    add_recorded_clip(workspace, tmp_path / "a.mp4")
    (workspace.folder / "farlane.toml").write_text("observed_frames = 30")
    workspace.store.write_bytes("releases/r/manifest.json", b"{}")
    assert "without recordings" in farlane("backup", tmp_path / "backup", "-w", workspace.folder).stdout
    farlane("restore", tmp_path / "backup", "-w", tmp_path / "restored")
    restored = Workspace(tmp_path / "restored")
    assert (all_rows(restored), all_boxes(restored)) == (all_rows(workspace), all_boxes(workspace))
    assert restored.settings.observed_frames == 30 and restored.store.exists("releases/r/manifest.json")
    assert not list(tmp_path.glob("backup/**/*.mp4"))


def test_recordings_are_copied_if_asked_and_a_missing_one_is_named(workspace, tmp_path):
    for name in ("a.mp4", "b.mp4"):
        add_recorded_clip(workspace, tmp_path / name)
    (tmp_path / "b.mp4").unlink()
    assert back_up(workspace, tmp_path / "backup", recordings=True).missing_recordings == [str(tmp_path / "b.mp4")]
    (tmp_path / "a.mp4").unlink()
    restore(tmp_path / "backup", tmp_path / "restored")
    assert recordings(Workspace(tmp_path / "restored")) == [b"a.mp4"]


def test_a_backup_of_a_live_workspace_is_of_one_moment(any_workspace, tmp_path):
    begun, done = Event(), Event()

    def keep_adding():
        for number in count():
            add_filled_clip(any_workspace, "road", str(number), [receding(1), receding(2)])
            begun.set()
            if done.wait(0.01):
                return

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_adding)
        begun.wait(30)
        try:
            copied = back_up(any_workspace, tmp_path / "backup")
        finally:
            done.set()
        writer.result()
    assert len(all_boxes(Workspace(tmp_path / "backup", embedded=True))) == 2 * 185 * copied.rows["clips"] > 0


def test_nothing_is_ever_overwritten(workspace, tmp_path):
    add_filled_clip(workspace, "road", "1", [receding(1)])
    back_up(workspace, tmp_path / "backup")
    with pytest.raises(FarlaneError, match="exists already"):
        back_up(workspace, tmp_path / "backup")
    with pytest.raises(FarlaneError, match="holds work already"):
        restore(tmp_path / "backup", workspace.folder)
    with pytest.raises(FarlaneError, match="not a backup"):
        restore(tmp_path, tmp_path / "new")


def test_work_is_carried_to_the_servers_goes_on_there_and_comes_back_without_secrets(workspace, team, tmp_path):
    add_recorded_clip(workspace, tmp_path / "a.mp4")
    with pytest.raises(FarlaneError, match="database_url and store_url"):
        carry_over(workspace.folder)
    with environment(team):
        carry_over(workspace.folder)
        (tmp_path / "a.mp4").unlink()
        elsewhere = Workspace(tmp_path / "another machine")
        assert all_boxes(elsewhere) == all_boxes(workspace) and recordings(elsewhere) == [b"a.mp4"]
        assert all_rows(elsewhere)["tracks"] == all_rows(workspace)["tracks"]
        add_recorded_clip(elsewhere, tmp_path / "b.mp4")
        back_up(elsewhere, tmp_path / "backup", recordings=True)
        expected = all_boxes(elsewhere)
    backup = Workspace(tmp_path / "backup")
    assert all_boxes(backup) == expected and recordings(backup) == [b"a.mp4", b"b.mp4"]
    written = b"".join(path.read_bytes() for path in backup.folder.rglob("*") if path.is_file())
    assert not any(secret.encode() in written for secret in secrets_of(team))


def test_a_lost_database_is_restored_beside_the_recordings_that_the_store_still_has(workspace, team, tmp_path):
    add_recorded_clip(workspace, tmp_path / "a.mp4")
    with environment(team):
        carry_over(workspace.folder)
        served = Workspace(workspace.folder)
        back_up(served, tmp_path / "backup")
        assert recordings(Workspace(tmp_path / "backup", embedded=True)) == [b"a.mp4"]
        (tmp_path / "a.mp4").unlink()
        with served.writing() as db:
            db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        assert restore(tmp_path / "backup", tmp_path / "new").missing_recordings == []
        assert recordings(served) == [b"a.mp4"]


def test_once_work_is_carried_over_it_cannot_go_on_in_the_old_database(workspace, team, tmp_path):
    add_filled_clip(workspace, "road", "1", [receding(1)])
    with environment(team), pytest.raises(FarlaneError, match="farlane carry-over"):
        Workspace(workspace.folder)
    with environment(team | {"AWS_SECRET_ACCESS_KEY": "wrong"}), pytest.raises(OSError) as failure:
        carry_over(workspace.folder)
    assert "AWS_SECRET_ACCESS_KEY" in explained(failure.value)
    add_filled_clip(workspace, "road", "after a failed attempt", [receding(1)])
    with environment(team):
        assert carry_over(workspace.folder).rows["clips"] == 2
        with pytest.raises(FarlaneError, match="holds work already"):
            carry_over(workspace.folder)
    with pytest.raises(DatabaseError, match="carried over"):
        add_filled_clip(workspace, "road", "by a server that still runs", [receding(1)])
    for forgotten in ("FARLANE_STORE_URL", "FARLANE_DATABASE_URL"):
        with environment(team | {forgotten: ""}), pytest.raises(FarlaneError, match="carried over"):
            Workspace(workspace.folder)


def test_a_database_takes_no_store_but_its_own(team_workspace, team, tmp_path):
    add_filled_clip(team_workspace, "road", "1", [receding(1)])
    for store in ("", team["FARLANE_STORE_URL"] + "-misspelt"):
        with environment(team | {"FARLANE_STORE_URL": store}), pytest.raises(FarlaneError, match="that belongs to it"):
            add_filled_clip(Workspace(tmp_path / "another machine"), "road", "2", [receding(1)])
    assert len(all_rows(team_workspace)["clips"]) == 1


def test_a_backup_is_read_as_it_is_whatever_servers_the_variables_name(team_workspace, team, tmp_path):
    add_filled_clip(team_workspace, "road", "1", [receding(1)])
    back_up(team_workspace, tmp_path / "backup")
    add_filled_clip(team_workspace, "road", "2", [receding(1)])
    with environment(team):
        assert len(all_rows(Workspace(tmp_path / "backup"))["clips"]) == 1


def test_a_backup_of_a_workspace_that_has_lost_a_file_is_made_but_fails(workspace, tmp_path, farlane):
    for number in (1, 2):
        add_filled_clip(workspace, "road", str(number), [receding(number)])
    lost = min(workspace.store.keys("tracks"))
    workspace.store.delete(lost)
    done = farlane("backup", tmp_path / "backup", "-w", workspace.folder, check=False)
    assert done.returncode == 1 and lost in done.stderr and "1 scene, 2 clips" in done.stdout
