import pytest

from farlane.storage.errors import FarlaneError
from farlane.storage.settings import read_settings, rows_needed


def read(tmp_path, text):
    (tmp_path / "farlane.toml").write_bytes(text.encode())
    return read_settings(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "observed_frames = 30",
        '\ufeff# ours\r\n\r\nObserved-Frames="30"\r\n',
        "FARLANE_OBSERVED_FRAMES = 30.0",
    ],
)
def test_settings_as_people_type_them(tmp_path, text):
    assert read(tmp_path, text).observed_frames == 30


def test_the_environment_overrules_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FARLANE_OBSERVED_FRAMES", "20")
    assert read(tmp_path, "observed_frames = 30").observed_frames == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("distant_frame = 3", "no setting 'distant_frame'. Did you mean 'distant_frames'"),
        ("distant_frames = 0", "distant_frames .* greater than or equal to 1"),
        ("distant_frames = true", "distant_frames .* integer"),
        ("[farlane]\ndistant_frames = 3", r"Remove the line \[farlane\]"),
        ("\ndistant_frames: 3", "line 2"),
        ("distant_frames = 3\nDistant_Frames = 4", "'distant_frames' is given twice"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(FarlaneError, match=message):
        read(tmp_path, text)


def test_a_misspelt_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("FARLANE_TEST_DATABASE_URL", "is no slip")
    assert read(tmp_path, "").database_url is None
    monkeypatch.setenv("FARLANE_DATABSE_URL", "postgresql://farlane:hush@localhost/farlane")
    with pytest.raises(FarlaneError, match=r"FARLANE_DATABSE_URL means nothing\. Did you mean FARLANE_DATABASE_URL"):
        read(tmp_path, "")


def test_lengths_are_counted_at_25_fps():
    assert [rows_needed(125, fps) for fps in (25, 25.0001, 12.5, 29.97)] == [125, 125, 63, 150]
