"""Finds scenes that are one camera under two names, so that a split keeps them together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import combinations
from unicodedata import normalize

import cv2
import numpy as np

from farlane.storage.boxes import Floats
from farlane.storage.clips import Clip, background_key
from farlane.storage.scenes import first_view
from farlane.storage.store import Store

BACKGROUNDS_PER_SCENE = 6
THUMBNAIL_PX = (88, 72)
SAME_VIEW = 0.3
"""The correlation of two backgrounds' fine detail from which they count as one view.

Different cameras reached 0.18. Clips of one real camera, pointing the same way, had 0.35 to 0.87.
"""


def camera_name(scene: str) -> str:
    """The same for `A13 east`, `a13-east`, `a13_east` and the later views of each."""
    return " ".join(normalize("NFKC", first_view(scene)).casefold().replace("-", " ").replace("_", " ").split())


def sharing(marks: Iterable[tuple[Hashable, str]]) -> list[tuple[str, str]]:
    """From (mark, scene) pairs, the pairs of scenes that have a mark in common."""
    scenes = defaultdict(set)
    for mark, scene in marks:
        scenes[mark].add(scene)
    return sorted({pair for names in scenes.values() for pair in combinations(sorted(names), 2)})


def look_alikes(store: Store, clips: list[Clip]) -> list[tuple[str, str]]:
    """The pairs of scenes whose clips show the same background."""
    keys = defaultdict(list)
    for clip in clips:
        if clip.fingerprint:
            keys[clip.scene].append(background_key(clip.fingerprint))
    scenes, details = [], []
    for scene, own in keys.items() if len(keys) > 1 else ():
        for key in filter(store.exists, own[:: -(-len(own) // BACKGROUNDS_PER_SCENE)]):
            scenes.append(scene)
            details.append(fine_detail(store.read_bytes(key)))
    if not details:
        return []
    alike = np.argwhere(np.inner(details, details) >= SAME_VIEW)
    return sorted({(scenes[a], scenes[b]) for a, b in alike if scenes[a] < scenes[b]})


def fine_detail(png: bytes) -> Floats:
    """A unit vector of a picture's edges, which changes little with light and weather.

    Their strength is flattened, or a caption that two cameras share would outweigh all that they see.
    """
    grey = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    small = cv2.resize(grey, THUMBNAIL_PX, interpolation=cv2.INTER_AREA).astype(np.float64)
    detail = np.tanh((small - cv2.GaussianBlur(small, (0, 0), 1.5)) / 2).ravel()
    return detail / (np.linalg.norm(detail) + 1e-9)
