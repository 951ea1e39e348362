"""What the headings of a table of boxes mean."""

import re
from collections.abc import Collection, Sequence

from farlane.storage.errors import FarlaneError

BOX = ("frame", "id", "left", "top", "width", "height")
SPELLINGS = {
    "frame": "frame frame_id frame_no frame_num frame_nr frame_number frame_index frame_idx",
    "id": "track_id tracker_id track id object_id obj_id identity target_id vehicle_id vehicle",
    "left": "left bb_left bbox_left box_left bbox_x box_x xmin x1 xtl x",
    "top": "top bb_top bbox_top box_top bbox_y box_y ymin y1 ytl y",
    "width": "bb_width bbox_width box_width bbox_w box_w width w",
    "height": "bb_height bbox_height box_height bbox_h box_h height h",
    "right": "right xmax x2 xbr",
    "bottom": "bottom ymax y2 ybr",
    "x_centre": "x_centre x_center centre_x center_x cx xc",
    "y_centre": "y_centre y_center centre_y center_y cy yc",
    "score": "conf confidence score",
    "flag": "flag not_ignored consider",
    "class": "class_name vehicle_class vehicle_type class category class_id cls",
    "visibility": "visibility vis",
    "label": "label",
}
"""Of two in one header the earlier counts: MOT's own has bb_left, and then an x that is a place in the world."""
AXES = (("left", "width", "right", "x_centre"), ("top", "height", "bottom", "y_centre"))
LEAST_KNOWN = 3
"""A line with fewer known headings may be a title."""


def named_places(cells: Sequence[str], where: str) -> dict[str, int]:
    """The place of each column that a header names, from left to right. Empty for a line that is no known header."""
    words = [_word(cell) for cell in cells]
    found = {name: [w for w in map(_word, known.split()) if w in words] for name, known in SPELLINGS.items()}
    if sum(map(len, found.values())) < LEAST_KNOWN:
        return {}
    places = {name: words.index(own[0]) for name, own in found.items() if own}
    for place in places.values():
        if words.count(words[place]) > 1:
            raise FarlaneError(f"{where}: two columns are headed '{words[place]}'.")
    if missing := _missing(places):
        raise FarlaneError(f"{where}: there is no column '{missing[0]}'. {accepted(missing)}")
    return dict(sorted(places.items(), key=lambda item: item[1]))


def numbered_places(cells: Sequence[str]) -> list[int]:
    """The places under headings that only count, as pandas' 0, 1, ... and R's V1, V2, ... do. Else empty."""
    filled = {place: _word(cell) for place, cell in enumerate(cells) if cell}
    words = list(filled.values())
    stem = words[0][:-1] if len(words) >= len(BOX) else ""
    counts = ([f"{stem}{first + step}" for step in range(len(words))] for first in (0, 1))
    return list(filled) if words in counts and len(words) >= len(BOX) else []


def accepted(names: Sequence[str] = BOX) -> str:
    return "Accepted headings: " + "; ".join(f"for {n}, {'/'.join(SPELLINGS[n].split())}" for n in names) + "."


def _word(cell: str) -> str:
    """Without letter case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower())


def _missing(names: Collection[str]) -> list[str]:
    given = set(names)
    for near, size, far, centre in AXES:
        if {near, far} <= given or {centre, size} <= given:
            given |= {near, size}
    return [name for name in BOX if name not in given]
