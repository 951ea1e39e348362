from farlane.pipeline.exchange.checks import check_release
from farlane.pipeline.exchange.comparing import Differences, compare_releases
from farlane.pipeline.exchange.export import export_release
from farlane.pipeline.exchange.importing import import_labels
from farlane.pipeline.exchange.label_export import export_labels
from farlane.storage.release import MANIFEST
from farlane.storage.tables import State
from support.labels import receding, states, straight_map, write_rows
from support.team import team, team_workspace  # noqa: F401


def test_postgresql_and_s3_give_the_release_that_a_folder_does(workspace, team_workspace, tmp_path):  # noqa: F811
    (tmp_path / "a.json").write_text(straight_map().model_dump_json())
    for own in (workspace, team_workspace):
        for left, replace in ((20, False), (21, True)):
            for number, scene in enumerate("abc", 1):
                write_rows(tmp_path / "labels" / scene / "clip.txt", receding(number, left=left))
            import_labels(own, tmp_path / "labels", verified=True, replace=replace)
        import_labels(own, tmp_path / "a.json", verified=True)
    assert states(team_workspace) == dict.fromkeys((1, 2, 3), State.VERIFIED)
    assert export_labels(team_workspace, tmp_path / "lorft", "lorft", only=["a"]).tracks == 1
    local, remote = export_release(workspace), export_release(team_workspace)
    assert remote.location.startswith("s3://")
    assert compare_releases(local.location, remote.location) == Differences(same=True)
    assert not export_release(team_workspace).new

    team_workspace.store.delete(f"releases/{remote.content_hash[:12]}/{MANIFEST}")
    assert export_release(team_workspace, remote.location).new, "an upload that was cut short is finished"
    assert check_release(remote.location).errors == []
