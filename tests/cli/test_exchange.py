import pytest
from typer.testing import CliRunner

from farlane.cli import app
from farlane.storage.errors import FarlaneError
from support.labels import receding, write_rows


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(autouse=True)
def _labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for scene in "abc":
        write_rows(tmp_path / "labels" / scene / "clip.txt", receding(1, range(ord(scene))))


def test_import_export_check_and_compare(tmp_path):
    assert "Tracks: 3 (3 added)" in run("import", "labels", "--size", "704x576", "--fps", 12.5)
    assert "Nothing changed" in run("import", "labels")
    assert "Tracks: 1." in run("export", "--format", "CVAT", "--only", "a", "--unreviewed", "--out", "cvat")
    assert "<width>704</width>" in (tmp_path / "cvat/a/clip.xml").read_text()
    assert "3 verified" in run("import", "labels", "--verified")
    (tmp_path / "split.csv").write_text("scene;split\na;train\nb;val\nc;test\n")
    assert f"Release: {tmp_path / 'old'}" in run("export", "--out", "old", "--split", "split.csv")
    assert run("check", "old") == "old is sound.\n"
    (tmp_path / "split.csv").write_text("c,train\n")
    run("export", "--out", "new", "--split", "split.csv")
    assert "Split of c: test -> train" in run("compare", "old", "new")
    with pytest.raises(FarlaneError, match="A release holds all verified tracks"):
        run("export", "--unreviewed")


def test_a_damaged_release_fails_the_command(tmp_path, farlane):
    run("import", "labels", "--verified")
    run("export", "--out", "release")
    (tmp_path / "release/splits.json").write_text("{}")
    done = farlane("check", "release", check=False)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "release is not sound.")
    assert "splits.json has changed" in done.stderr
