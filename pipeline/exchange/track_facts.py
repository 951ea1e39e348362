"""What an import reports, and a release records, about each track of a clip."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farlane.storage.boxes import Boxes, Label, Origin
from farlane.storage.formats.labels import DEFAULT_CLASS
from farlane.storage.scene_map import APPROACHES, RECEDES
from farlane.storage.settings import rows_needed
from farlane.storage.tracks import extent

MOST_OUTSIDE_SHARE = 0.1
"""Of a clip's boxes. Some tools follow a vehicle for a few frames after it has left the picture."""
ONE_LABEL = "one label only"
SIZE_CHANGE = 1.2
"""A track must grow or shrink by this factor for its size to tell which way it goes."""
_EXTENT = ("first_frame", "last_frame", "box_count", "observed_rows", "distant_rows")


def quirks(boxes: Boxes) -> dict[str, NDArray[np.bool_]]:
    """For each oddity, which tracks of sorted boxes have it. Such tracks are kept and flagged."""
    bounds = boxes.track_bounds()
    first, last, rows = bounds[:-1], bounds[1:] - 1, np.diff(bounds)

    def total(values: NDArray[Any]) -> NDArray[np.float64]:
        running = np.r_[0, np.cumsum(values, dtype=np.float64)]
        return running[bounds[1:]] - running[first]

    changes = np.r_[0, np.cumsum(np.diff(boxes.label) != 0)]
    runs = 1 + changes[last] - changes[first]
    distant, width = boxes.label == Label.DISTANT, boxes.ltwh[:, 2]
    distant_rows, distant_width = total(distant), total(width * distant)
    wider = distant_width * (rows - distant_rows) > SIZE_CHANGE * (total(width) - distant_width) * distant_rows
    return {
        "three or more label runs": runs >= 3,
        ONE_LABEL: runs == 1,
        "missing frames": boxes.frame[last] - boxes.frame[first] + 1 > rows,
        "a box with no area": total((boxes.ltwh[:, 2] <= 0) | (boxes.ltwh[:, 3] <= 0)) > 0,
        "distant boxes larger than the observed ones": (runs == 2) & wider,
    }


def flags(boxes: Boxes) -> list[list[str]]:
    """The names of each track's quirks."""
    found = quirks(boxes)
    return [[name for name, has in zip(found, row, strict=True) if has] for row in zip(*found.values(), strict=True)]


def directions(boxes: Boxes) -> NDArray[np.int8]:
    """Of each track: by the labels at its ends if they differ, else by its size there, else 0."""
    bounds = boxes.track_bounds()
    first, last = boxes[bounds[:-1]], boxes[bounds[1:] - 1]
    shrinks, grows = (a.ltwh[:, 2] > SIZE_CHANGE * b.ltwh[:, 2] for a, b in ((first, last), (last, first)))
    cases = [first.label < last.label, first.label > last.label, shrinks, grows]
    return np.select(cases, [RECEDES, APPROACHES] * 2).astype(np.int8)


def track_columns(
    boxes: Boxes,
    fps: float,
    observed_frames: int,
    distant_frames: int,
    classes: Mapping[int, str],
    agreement: Mapping[int, float | None],
) -> dict[str, Any]:
    """One clip's part of a release's table of tracks."""
    track_ids = boxes.track_id[boxes.track_bounds()[:-1]].tolist()
    extents = [extent(track) for track in boxes.tracks()]
    counts = {name: np.array([row[name] for row in extents], np.int32) for name in _EXTENT}
    return {
        "track_id": track_ids,
        "vehicle_class": [classes.get(track_id, DEFAULT_CLASS) for track_id in track_ids],
        "direction": directions(boxes),
        **counts,
        "usable": (counts["observed_rows"] >= rows_needed(observed_frames, fps))
        & (counts["distant_rows"] >= rows_needed(distant_frames, fps)),
        "agreement": [agreement.get(track_id) for track_id in track_ids],
        "flags": ["; ".join(names) for names in flags(boxes)],
    }


def outside_picture(boxes: Boxes, size_px: tuple[int, int]) -> str | None:
    """Says so if too many boxes lie wholly outside the picture for them to have been drawn on it."""
    near, far = boxes.ltwh[:, :2], boxes.ltwh[:, :2] + boxes.ltwh[:, 2:]
    outside = ((near > size_px) | (far < 0)).any(1) & (boxes.origin != Origin.RECONSTRUCTED)
    if outside.sum() <= MOST_OUTSIDE_SHARE * len(boxes):
        return None
    return (
        f"{outside.mean():.0%} of the boxes lie wholly outside the {size_px[0]}x{size_px[1]} picture, and they reach "
        f"to ({far[:, 0].max():.0f}, {far[:, 1].max():.0f}). They were probably drawn on a picture of another size"
    )
