import threading
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from farlane import FarlaneError
from farlane.pipeline.tracking import weights

CONTENT = b"stands for the official weights"


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """The folder behind the official address, served on loopback."""
    folder = tmp_path / "published"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("FARLANE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(weights, "OFFICIAL_URL", f"http://127.0.0.1:{server.server_port}/yolo11n.pt")
        monkeypatch.setattr(weights, "OFFICIAL_SHA256", sha256(CONTENT).hexdigest())
        yield folder
        server.shutdown()


def test_the_official_weights_are_downloaded_once(publisher):
    (publisher / "yolo11n.pt").write_bytes(CONTENT)
    path = weights.find_weights(None)
    (publisher / "yolo11n.pt").unlink()
    assert weights.find_weights(None) == path and path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("published", "cause"), [(b"something else", "SHA-256 differs"), (None, "could not be downloaded")]
)
def test_a_failed_download_keeps_nothing_and_says_where_to_put_the_file(publisher, tmp_path, published, cause):
    if published:
        (publisher / "yolo11n.pt").write_bytes(published)
    with pytest.raises(FarlaneError, match=cause) as raised:
        weights.find_weights(None)
    assert str(tmp_path / "cache/yolo11n.pt") in str(raised.value)
    assert not list(tmp_path.glob("cache/*"))


def test_named_weights_that_are_missing_are_never_replaced_by_others(publisher, tmp_path, monkeypatch):
    (publisher / "yolo11n.pt").write_bytes(CONTENT)
    monkeypatch.setenv("FARLANE_WEIGHTS", str(tmp_path / "mine.pt"))
    with pytest.raises(FarlaneError, match=r"no weights file at .*mine\.pt"):
        weights.find_weights(None)
