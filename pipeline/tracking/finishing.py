"""From a tracklet's samples to a box on every frame, labelled observed or distant."""

from itertools import pairwise

import numpy as np

from farlane.model.perspective import interpolate_boxes
from farlane.pipeline.tracking.footage import SAMPLE_S
from farlane.pipeline.tracking.geometry import at_border
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Floats, Label, Origin, feet

_SMOOTHING_S = np.array([0.22, 0.22, 0.4, 0.4])
"""For the centre's x and y, the width and the height."""
_NEIGHBOURS = np.arange(-5, 6)
_RELIABLE_SCORE = 0.25
"""What stock ByteTrack asks of a box to keep a track going by itself."""
_NEVER_DISTANT = 0.045
"""Of the picture's width, 16 px at 352. Where cars are that large, a faint one is dark or hidden, and not far."""
_OCCLUDED_AFTER_S = 2.5 * SAMPLE_S


def smoothed(boxes: Boxes, view: View) -> Boxes:
    """Takes the detector's jitter out, by a local straight line in coordinates where steady motion is one."""
    around = np.arange(len(boxes))[:, None] + _NEIGHBOURS
    present = (around >= 0) & (around < len(boxes))
    around = around.clip(0, len(boxes) - 1)
    cut = at_border(boxes.ltwh, view.size_px)
    t = (boxes.time_s[around] - boxes.time_s[:, None])[..., None]
    weight = np.exp(-0.5 * (t / _SMOOTHING_S) ** 2) * (present & (cut[around] == cut[:, None]))[..., None]
    weight /= weight.sum(1, keepdims=True)
    mean_t = (weight * t).sum(1, keepdims=True)
    kernel = weight * (1 - mean_t * (t - mean_t) / ((weight * (t - mean_t) ** 2).sum(1, keepdims=True) + 1e-6))
    depth = 1 / view.size_at(feet(boxes.ltwh))[around, None]
    values = np.hstack([boxes.centre, boxes.ltwh[:, 2:]])[around]
    smooth = (kernel * depth * values).sum(1) / (kernel * depth).sum(1)
    sides = np.maximum(smooth[:, 2:], 1)
    return boxes.with_columns(ltwh=np.hstack([smooth[:, :2] - sides / 2, sides]))


def labelled(boxes: Boxes, view: View) -> Boxes:
    """Splits where, going away from the camera, reliable detections give way to faint ones and followed rows."""
    size = view.size_at(feet(boxes.ltwh))
    outward = slice(None, None, 1 if size[0] >= size[-1] else -1)
    reliable = (boxes.origin == Origin.DETECTED) & (boxes.score >= _RELIABLE_SCORE)
    reliable |= size > _NEVER_DISTANT * view.size_px[0]
    lead = np.cumsum(np.where(reliable[outward], 1, -1))
    first_reliable = int(reliable[outward].argmax())
    observed_rows = first_reliable + int(lead[first_reliable:].argmax()) + 1 if reliable.any() else 0
    return boxes.with_columns(
        label=np.where(np.arange(len(boxes)) < observed_rows, Label.OBSERVED, Label.DISTANT)[outward]
    )


def on_every_frame(tracks: list[Boxes], time_s: Floats, size_px: tuple[int, int]) -> Boxes:
    """`time_s` is of every frame of the clip. Filled in place, as an hour's rows are the most that is ever held."""
    bounds = np.cumsum([0, *(track.frame[-1] - track.frame[0] + 1 for track in tracks)])
    dense = Boxes.of(0, 0, np.empty((bounds[-1], 4)), origin=0)
    for track, (start, stop) in zip(tracks, pairwise(bounds), strict=True):
        for name, column in _interpolated(track, time_s, size_px).columns().items():
            getattr(dense, name)[start:stop] = column
    return dense


def _interpolated(boxes: Boxes, time_s: Floats, size_px: tuple[int, int]) -> Boxes:
    """Rows in a gap where the vehicle was not found are marked occluded."""
    frames = np.arange(boxes.frame[0], boxes.frame[-1] + 1)
    before, after = boxes.frame.searchsorted(frames, "right") - 1, boxes.frame.searchsorted(frames)
    ltwh = interpolate_boxes(boxes.time_s, boxes.ltwh, time_s[frames])
    corner = np.clip(ltwh[:, :2], 0, np.subtract(size_px, 1))
    sides = np.maximum(np.minimum(ltwh[:, :2] + ltwh[:, 2:], size_px) - corner, 1)
    return Boxes.of(
        frames,
        time_s[frames],
        np.hstack([corner, sides]).round(2),
        track_id=boxes.track_id[0],
        origin=np.where(before == after, boxes.origin[before], Origin.INTERPOLATED),
        score=np.minimum(boxes.score[before], boxes.score[after]),
        occluded=boxes.time_s[after] - boxes.time_s[before] > _OCCLUDED_AFTER_S,
        label=np.maximum(boxes.label[before], boxes.label[after]),
    )
