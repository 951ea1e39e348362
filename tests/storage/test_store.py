import os
import socket
import subprocess
import sys

import pytest

from farlane.storage.errors import FarlaneError
from farlane.storage.store import Store, local_copy, working_copy

AWKWARD = "相机 #1/50% a+b?.bin"


def test_a_folder_goes_into_a_store_and_comes_back_by_its_url(any_workspace, tmp_path):
    store, source = any_workspace.store, Store(tmp_path / "source")
    source.write_bytes(AWKWARD, b"12345")
    source.write_bytes("empty.json", b"")
    store.upload(tmp_path / "source", "runs/a b#%")
    assert store.keys("runs") == {f"runs/a b#%/{AWKWARD}": 5, "runs/a b#%/empty.json": 0}
    assert (local_copy(store.url("runs/a b#%")) / AWKWARD).read_bytes() == b"12345"
    assert store.local(f"runs/a b#%/{AWKWARD}").name == "50% a+b?.bin"
    store.delete("runs")
    assert store.keys("runs") == {}


def test_a_working_copy_takes_the_place_of_its_original_only_if_the_work_succeeds(team_workspace):
    store = team_workspace.store
    store.write_bytes("runs/one/checkpoint", b"1")
    with pytest.raises(KeyError), working_copy(store.url("runs/one")) as folder:
        (folder / "checkpoint").rename(folder / "weights")
        raise KeyError
    assert store.keys("runs") == {"runs/one/checkpoint": 1}
    with working_copy(store.url("runs/one")) as folder:
        (folder / "checkpoint").rename(folder / "weights")
    assert store.keys("runs") == {"runs/one/weights": 1} and not folder.exists()


def test_downloads_are_reused_renewed_and_bounded(team_workspace, monkeypatch):
    store = team_workspace.store
    monkeypatch.setattr("farlane.storage.store.DOWNLOADS_LIMIT_BYTES", 15)
    for name in "abc":
        store.write_bytes(name, bytes(10))
    first, second = store.local("a"), store.local("b")
    os.utime(second.parent, (0, 0))
    assert store.local("a") == first
    store.local("c")
    assert first.exists() and not second.exists()
    store.write_bytes("a", b"changed")
    assert store.local("a").read_bytes() == b"changed"


@pytest.mark.parametrize("url", ["s3://key:hush-hush@bucket/x", "s3://key:hush/hush@bucket/x", "ftp://hush/x"])
def test_a_url_with_a_key_or_another_scheme_is_refused_without_being_quoted(url):
    with pytest.raises(FarlaneError, match="AWS_SECRET_ACCESS_KEY") as refusal:
        Store(url)
    assert "hush" not in str(refusal.value)


def test_without_keys_no_metadata_service_is_asked(team, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://127.0.0.1:{stand_in.getsockname()[1]}",
            "AWS_ENDPOINT_URL": team["AWS_ENDPOINT_URL"],
            "HOME": str(tmp_path),
        }
        script = "import sys; from farlane.storage.store import Store; Store(sys.argv[1]).write_bytes('a', b'')"
        command = [sys.executable, "-c", script, team["FARLANE_STORE_URL"]]
        assert "ACCESS_DENIED" in subprocess.run(command, env=variables, capture_output=True, text=True).stderr
        stand_in.setblocking(False)
        with pytest.raises(BlockingIOError):
            stand_in.accept()
