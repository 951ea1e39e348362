"""Proposes a scene's map from the tracks of all its clips, though the camera may have moved between them."""

from collections.abc import Mapping, Sequence

import numpy as np

from farlane.model.map_fit import fit_paths, to_clip, to_map
from farlane.model.paths import Paths, paths_of
from farlane.model.road import Road
from farlane.pipeline.maps.bands import find_bands
from farlane.pipeline.maps.zones import draw_zones, generous_zones
from farlane.storage.boxes import Boxes, Label
from farlane.storage.scene_map import MapFit, SceneMap

_PLACES, _FITTING_STEP = 33, 4
_MOST_PATHS = 1500
_FEW_PATHS = 40
"""Enough to place a view, and what each view gives if the scene has very many."""
_MOST_SEEDS = 3
"""The largest view may be the odd one out. While most paths cannot be placed against it, another is tried."""
_SAME_POSITION_PX = 3.0


def propose_map(
    boxes: Boxes, size_px: tuple[int, int], camera_moves: Mapping[int, Sequence[int]] | None = None
) -> SceneMap | None:
    """From sorted boxes; None if too little traffic moves. `camera_moves` holds frames by clip id.

    The map is drawn for the camera position with the most traffic. Its provenance names a clip and frame that show it.
    """
    views = _views(boxes, size_px, camera_moves or {})
    if not views:
        return None
    anchor, paths = (views[0], views[0]) if len(views) == 1 else _aligned(views, size_px)
    if not (zones := draw_zones(find_bands(paths), size_px)):
        return None
    provenance = {"tracks": len(paths), "clip_id": int(anchor.clip_id[0]), "frame": int(anchor.frame.min())}
    distant = bool((boxes.label == Label.DISTANT).any())
    return SceneMap(size_px=size_px, zones=zones, source="proposed", from_distant_rows=distant, provenance=provenance)


def _views(boxes: Boxes, size_px: tuple[int, int], camera_moves: Mapping[int, Sequence[int]]) -> list[Paths]:
    """The paths of each stretch of a clip in which the camera is not known to have moved."""
    clips = np.split(np.arange(len(boxes)), np.flatnonzero(np.diff(boxes.clip_id)) + 1) if len(boxes) else []
    views = []
    for rows in clips:
        clip = boxes[rows[0] : rows[-1] + 1]
        moves = sorted(camera_moves.get(int(clip.clip_id[0]), ()))
        stretch = np.searchsorted(moves, clip.frame, "right")
        for part in [clip[stretch == number] for number in np.unique(stretch)] if moves else [clip]:
            views.append(paths_of(part, size_px, _PLACES, max(_MOST_PATHS // len(clips), _FEW_PATHS)))
    return [view for view in views if len(view)]


def _aligned(views: list[Paths], size_px: tuple[int, int]) -> tuple[Paths, Paths]:
    """A view from the usual position, and all the paths that can be placed, as seen from there.

    One short clip's map is rough, so it places only clear moves. The map of that pool then places every view finely.
    """
    pools: list[tuple[Paths, Paths]] = []
    unplaced = views
    while len(pools) < _MOST_SEEDS and 2 * sum(map(len, unplaced)) > sum(map(len, views)):
        seed = max(unplaced, key=len)
        fits = _fits_to(seed, views, size_px, eager=False)
        pools.append((seed, _pooled(views, fits, MapFit()) or seed))
        left_out = {id(view) for view, fit in zip(views, fits, strict=True) if fit.status == "needs_new_map"}
        unplaced = [view for view in unplaced if id(view) in left_out and view is not seed]
    seed, rough = max(pools, key=lambda pool: len(pool[1]))
    fits = _fits_to(rough, views, size_px, eager=True)
    anchor, position = _most_usual(views, fits) or (seed, MapFit())
    return anchor, _pooled(views, fits, position) or anchor


def _pooled(views: list[Paths], fits: list[MapFit], position: MapFit) -> Paths | None:
    """All that can be placed, as seen from one position. A view with too few paths to tell is taken to be there."""
    placed = [
        view if fit.status == "unknown" else view.at(to_clip(to_map(view.points, fit), position))
        for view, fit in zip(views, fits, strict=True)
        if fit.status != "needs_new_map"
    ]
    return Paths.concat(placed) if placed else None


def _fits_to(reference: Paths, views: list[Paths], size_px: tuple[int, int], *, eager: bool) -> list[MapFit]:
    """How each view lies against a generous map of the reference paths."""
    if not (zones := generous_zones(find_bands(reference), size_px)):
        return [MapFit()] * len(views)
    road = Road(SceneMap(size_px=size_px, zones=zones, source="proposed"))
    fits = []
    for view in views:
        comparable = view[np.isin(view.direction, road.direction)]
        few = comparable[:: 1 + len(comparable) // _FEW_PATHS].coarser(_FITTING_STEP)
        fits.append(fit_paths(road, few, eager=eager)[0])
    return fits


def _most_usual(views: list[Paths], fits: list[MapFit]) -> tuple[Paths, MapFit] | None:
    """The largest view among those of the position that has the most paths."""
    placed = [(view, fit) for view, fit in zip(views, fits, strict=True) if fit.status in ("fits", "moved")]
    if not placed:
        return None
    shifts_px = np.array([to_map(views[0].points[0, -1], fit) for _, fit in placed])
    together = np.linalg.norm(shifts_px[:, None] - shifts_px, axis=-1) < _SAME_POSITION_PX
    sizes = np.array([len(view) for view, _ in placed])
    return placed[np.lexsort((-sizes, -(together @ sizes)))[0]]
