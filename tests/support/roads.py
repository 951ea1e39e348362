"""A straight road and exact steady traffic on it, simple enough to work out by hand.

Everything meets at (176, 40). At depth 1 the road is at y = 280, and each carriageway is 120 px wide.
"""

import numpy as np

from farlane.storage.boxes import Boxes, Origin
from farlane.storage.scene_map import SceneMap, Zone

SIZE_PX = (352, 288)


def point(aside_px, depth):
    """(..., 2), for an offset from the road's middle as it is at depth 1."""
    aside_px, depth = np.broadcast_arrays(aside_px, depth)
    return np.stack([176 + aside_px / depth, 40 + 240 / depth], -1)


def zone(name, direction, left_px, right_px, farthest=30, **further):
    depths = np.geomspace(1, farthest, 30)
    asides = {"left": left_px, "right": right_px, "centreline": (left_px + right_px) / 2}
    return Zone(name=name, direction=direction, **{k: point(a, depths).tolist() for k, a in asides.items()}, **further)


def straight_map(*more):
    return SceneMap(size_px=SIZE_PX, zones=[zone("out", 1, 10, 130), zone("in", -1, -10, -130), *more], source="drawn")


def steady_track(track_id=1, aside_px=40, start_s=0.0, depths_per_s=1.0, fps=25, seconds=10, observed_s=4):
    """It recedes on the right of the middle. On the left it approaches, and so is the same track backwards."""
    step = np.arange(round(seconds * fps))
    outward_s = (step if aside_px > 0 else step[::-1]) / fps
    depth = 1.2 + depths_per_s * outward_s
    size = np.array([30, 24]) / depth[:, None]
    ltwh = np.hstack([point(aside_px, depth) - size * (0.5, 1), size])
    frame = step + round(start_s * fps)
    label = outward_s > observed_s + 1e-9
    return Boxes.of(frame, frame / fps, ltwh, origin=Origin.MANUAL, track_id=track_id, label=label)


def steady_traffic(count=6, fps=25):
    asides = [40, -40, 100, -100]
    return Boxes.concat(steady_track(n + 1, asides[n % 4], 2.0 * n, 1 + 0.02 * n, fps) for n in range(count))
