from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane.storage.errors import FarlaneError
from farlane.storage.formats.names import file_name, name_of_file
from farlane.storage.formats.splits import read_split


@given(st.text("./\\%2Ff :a\0中", min_size=1) | st.text(min_size=1))
def test_any_name_is_one_visible_path_component_and_comes_back(name):
    component = file_name(name)
    assert PurePosixPath(component).parts == PureWindowsPath(component).parts == (component,)
    assert not component.startswith(".")
    assert name_of_file(component) == name


@pytest.mark.parametrize("name", ["G5-K1846_1", "成渝 #2", "100% wet", "a.b"])
def test_ordinary_names_are_their_own_files(name):
    assert file_name(name) == name_of_file(name) == name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "x: 1\ndata_split:\n  train_count: 2\n  train_scenes: [001, NO]\n  val_scenes:\n  - a 13\n"),
        ("a.json", '{"Train": ["001", "NO"],\t"validation": ["a 13"], "test": []}'),
        ("a.csv", "km,scene,split\n1,001,train\n2,NO,train\n3,a 13,val\n"),
        ("a.csv", "001,train\nNO,train\na 13,val\n"),
        ("a.csv", '\ufeffOur split;\r\nSplit;Scene\r\nTRAIN;001\r\n;\r\nTraining;NO\r\nval ;"a 13"\r\n'),
    ],
)
def test_a_split_as_people_write_it(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_split(tmp_path / name) == {"001": "train", "NO": "train", "a 13": "val"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "a,train\na,test\n", "line 2: scene 'a' is in both train and test"),
        ("a.csv", "a,trian\nb,test\n", "line 1: expected a scene and one of"),
        ("a.yaml", "trian: [a]\n", "'trian' is not a split"),
        ("a.yaml", "train: [a]\ntrain: [b]\n", "line 2: 'train' is given twice"),
        ("a.yaml", "train: [a\n", "line 1"),
    ],
)
def test_a_faulty_split_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(FarlaneError, match=message):
        read_split(tmp_path / name)
