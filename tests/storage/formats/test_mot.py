import re

import pytest

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits, rows
from farlane.storage.formats.mot import read_mot
from farlane.storage.formats.sequence import read_sequence

CLEAN = "1,7,150.7,176,5.5,8,1,1,1,0\n2,7,151,175.25,5.5,8,1,1,1,1\n1,10,-3,20,30,40.125,1,2,-1,0\n"
HEADER = "frame,id,x,y,w,h,c,d,e,label\n"


def european(text):
    return text.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": european(CLEAN),
    "tabs and decimal commas": european(CLEAN).replace(";", "\t"),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "spaces": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "header": HEADER + CLEAN,
    "header of pandas": "0,1,2,3,4,5,6,7,8,9\n" + CLEAN,
    "header and index of pandas": ",0,1,2,3,4,5,6,7,8,9\n" + each_line(lambda line: f"5,{line}"),
    "header of R": ",".join(f"V{number}" for number in range(1, 11)) + "\n" + CLEAN,
    "title without a header": "A13 east, camera 2, 2024-05-17\n" + CLEAN,
    "index of pandas": f",{HEADER}" + each_line(lambda line: f"5,{line}"),
    "title": "sep=;\nA13 east, 2024-05-17;;;\n;;;\n" + european(HEADER.upper() + CLEAN),
    "other order of columns": each_line(lambda line: ",".join(line.split(",")[::-1]), HEADER + CLEAN),
    "remarks": HEADER.strip() + ",remark\n" + each_line(lambda line: f'{line},"a van, white"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,\n \n"),
    "empty columns": each_line(lambda line: f",{line},,"),
    "other order of rows": "".join(CLEAN.splitlines(keepends=True)[::-1]),
    "whole numbers as decimals": CLEAN.replace("1,7,", "1.00,7.00,"),
}


def read(tmp_path, text, **options):
    (tmp_path / "a.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_mot(tmp_path / "a.txt", **options)


def test_frames_count_from_1_and_pixels_are_not_shifted(tmp_path):
    boxes = read(tmp_path, CLEAN, fps=10).boxes
    assert (boxes.track_id.tolist(), boxes.frame.tolist()) == ([7, 7, 10], [0, 1, 0])
    assert boxes.ltwh.tolist() == [[150.7, 176, 5.5, 8], [151, 175.25, 5.5, 8], [-3, 20, 30, 40.125]]
    assert (boxes.label.tolist(), boxes.time_s.tolist()) == ([0, 1, 0], [0, 0.1, 0])


@pytest.mark.parametrize("how", SAVED)
def test_a_file_from_a_spreadsheet_reads_as_the_clean_one(tmp_path, monkeypatch, how):
    monkeypatch.setattr(rows, "LINES_AT_ONCE", 2)
    assert read(tmp_path, SAVED[how]).boxes == read(tmp_path, CLEAN).boxes


def test_mot_s_own_header_has_a_second_x_and_y(tmp_path):
    labels = read(tmp_path, "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n1,1,10,20,5,8,0.5,-1,-1,-1\n")
    assert (labels.boxes.ltwh.tolist(), labels.notes) == ([[10, 20, 5, 8]], ["columns passed over: x, y, z"])


@pytest.mark.parametrize(
    "text",
    [
        "frame,id,x1,y1,x2,y2\n1,7,10,20,15,28\n",
        "frame,id,x_center,y_center,box_w,box_h\n1,7,12.5,24,5,8\n",
        "vehicle,frame_no,bbox_x,bbox_y,bbox_w,bbox_h\n7,1,10,20,5,8\n",
        "vehicle,x,y,frame,track_id,left,top,w,h\n3,0,0,1,7,10,20,5,8\n",
    ],
)
def test_a_header_says_what_the_columns_are(tmp_path, text):
    boxes = read(tmp_path, text).boxes
    assert (boxes.frame.tolist(), boxes.track_id.tolist(), boxes.ltwh.tolist()) == ([0], [7], [[10, 20, 5, 8]])


@pytest.mark.parametrize("heading", ["class", "Vehicle class"])
def test_a_track_takes_the_class_that_most_of_its_rows_name(tmp_path, monkeypatch, heading):
    monkeypatch.setattr(rows, "LINES_AT_ONCE", 2)
    cells = ["1,1,car", "2,1,car", "3,1,bus", '1,2,"van, white"', "1,3,", "1,4,2"]
    text = f"frame,id,{heading},left,top,width,height\n" + "".join(f"{cell},0,0,5,5\n" for cell in cells)
    assert read(tmp_path, text).classes == {1: "car", 2: "van, white"}
    assert read(tmp_path, text, class_names=["car", "lorry"]).classes[4] == "lorry"


def test_columns_7_to_10_of_ground_truth_and_results(tmp_path):
    truth = read(tmp_path, "1,1,0,0,5,5,1,2,0.1\n1,2,9,9,5,5,0,1,1\n2,1,0,0,5,5,1,2,1\n", class_names=["car", "bus"])
    assert (truth.boxes.occluded.tolist(), truth.classes) == ([True, False], {1: "bus"})
    assert "flagged 0 (ignore): 1" in truth.notes[0]
    result = read(tmp_path, "1,1,0,0,5,5,0.75,-1,-1,-1\n2,1,0,0,5,5,-1,-1,-1,-1\n").boxes
    assert (result.score.tolist(), result.label.tolist(), result.occluded.any()) == ([0.75, 1], [0, 0], False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\n1,1,0,0,5,5\n0,1,0,0,5,5\n", "line 4: frame 0 is below 1.*add 1 to every frame"),
        ("3,1,0,0,5,5\n2,1,0,0,5,5\n3,1,9,9,5,5\n", "line 3: id 1 appears twice in frame 3; the other is on line 1"),
        ("1,1,abc,0,5,5\n2,1,0,0,5,5\n", "line 1: 'abc' in column 3 is not a number"),
        ("1,1,,,,\n2,1,0,0,5,5\n", "line 1"),
        ("1,1,0,0,5,5\n2,1,nan,0,5,5\n", "line 2: 'nan' in column 3"),
        ("1,1,0,0,5,5\n2,1,0,,5,5\n", "line 2: column 4 is empty"),
        ("1,1,0,0,5,5\n2,1,0,0,5\n", "line 2: it has 5 values, but the first row has 6"),
        ("1,1,0,0,5,5\n2,1,0,5,0,5,5\n", "line 2: it has 7 values"),
        (HEADER + "1,1,0,0,5,5,1,1,1,0\n2,1,0,5,0,5,5,1,1,1,0\n", "line 3: it has 11 values"),
        ("1,1,150,7,176,5,5,5,8,2,1,1,1,0\n", "line 1: it has 14 values.*decimal commas"),
        ("1;1;0,5;0;5;5\n1.000;1;0;0;5;5\n", "line 2: the numbers use both points and commas"),
        ('1,1,0,0,5,5\n2,1,"1,234",0,5,5\n', "line 2: a number like 1,234 may be a fraction or over a thousand"),
        ('1,1,0.5,0,5,5\n2,1,"1,234",0,5,5\n', "line 2: the numbers use both points and commas"),
        ("1.001,1,0,0,5,5\n", "line 1: frame 1.001 is not a whole number"),
        ("1,1,0,0,-5,5\n", "line 1: width -5 is negative"),
        ("1,1,1e300,0,5,5\n", "line 1: left 1e.300 is no place"),
        ("1,4000000000,0,0,5,5\n", "line 1: id 4000000000 is above the limit"),
        ("1,1,0,0,5,5,1,1,1,0\n2,1,0,0,5,5,1,1,1,2\n", "line 2: label 2"),
        ("frame,x,y,w,h\n1,0,0,5,5\n", "line 1: there is no column 'id'.*track_id"),
        ("Titel\nSpur;Bild;Links;Oben;Breite;Höhe\n\n7;1;0;0;5;5\n", "line 2: these headings are not.*frame_no"),
        (",Spur,Bild,Links,Oben,Breite,Höhe\n1,7,1,0,0,5,5\n", "line 1: these headings are not"),
        ("# Spur Bild Links Oben Breite Höhe\n7 1 0 0 5 5\n", "line 1: these headings are not"),
        ("frame,id,x,y,w,h,class\n1,1,0,0,5,5,Anhänger\n".encode("cp1252"), "line 2: the class is not plain UTF-8"),
        ("1,1,0,0,5,5,0,-1,-1,-1\n", "every row has 0 as its flag"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("1," * 10_000, "a line of over 10,000 characters"),
    ],
)
def test_case_27_a_fault_is_refused_with_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(FarlaneError, match=rf"a\.txt.*{message}"):
        read(tmp_path, text)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BOXES", 100)
    with pytest.raises(FarlaneError, match="more than 100 rows"):
        read(tmp_path, "".join(f"{frame},1,0,0,5,5\n" for frame in range(1, 300)))


@pytest.mark.parametrize("text", ["", "\n\n", HEADER])
def test_a_file_without_rows_is_a_clip_without_tracks(tmp_path, text):
    assert len(read(tmp_path, text).boxes) == 0


def test_the_public_sample(shared):
    labels = read_sequence(shared / "samples/datumaro/mot/gt/gt.txt")
    assert (labels.boxes.frame.tolist(), labels.boxes.ltwh.tolist()) == ([0], [[0, 4, 4, 8]])
    assert (labels.classes, labels.size_px, labels.fps, labels.frame_count) == ({1: "label_2"}, (16, 16), 10, 1)
