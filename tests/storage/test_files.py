import subprocess
import sys

import pytest

from farlane.storage.files import appearing_whole
from farlane.storage.store import Store


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyError), appearing_whole(tmp_path / "a.txt") as unfinished:
        unfinished.write_text("half")
        raise KeyError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


def test_the_next_writer_clears_what_a_killed_one_left_but_not_work_in_hand(tmp_path):
    killed = (
        "import os, pathlib, sys; from farlane.storage.files import appearing_whole\n"
        "with appearing_whole(pathlib.Path(sys.argv[1])) as it: it.mkdir(); (it / 'x').touch(); os.kill(os.getpid(), 9)"
    )
    with appearing_whole(tmp_path / "slow") as slow:
        slow.write_text("slow")
        subprocess.run([sys.executable, "-c", killed, tmp_path / "killed"])
        assert list(tmp_path.glob("*/x")) and not (tmp_path / "killed").exists()
        Store(tmp_path).write_bytes("next", b"")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next", "slow"]
