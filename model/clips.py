"""A clip with its map, as training, reconstruction and evaluation all read it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from farlane.model.map_fit import fit_numbers
from farlane.model.road import Road
from farlane.model.traffic import Outward, Traffic, direction_of, observed_rows, outward
from farlane.storage.boxes import Boxes, Label, segments
from farlane.storage.release import Release
from farlane.storage.scene_map import APPROACHES, RECEDES, MapFit, SceneMap


@dataclass(frozen=True, eq=False)
class MappedClip:
    scene: str
    name: str
    size_px: tuple[int, int]
    fps: float
    boxes: Boxes
    """Sorted."""
    scene_map: SceneMap | None = None
    fits: Sequence[MapFit] = ()
    frame_count: int | None = None

    def traffic(self) -> list[Traffic]:
        """The tracks with two or more observed rows, grouped by camera position."""
        fits = self.fits or [MapFit()]
        groups: list[list[Outward]] = [[] for _ in fits]
        for track in self.boxes.tracks():
            observed, direction, distant = _parts(track)
            if len(observed) >= 2:
                groups[int(fit_numbers(fits, observed.frame[-1]))].append(outward(observed, direction, distant))
        return [
            Traffic(self.size_px, self._road(fit), sorted(group, key=lambda track: track.end_s))
            for fit, group in zip(fits, groups, strict=True)
            if group
        ]

    def _road(self, fit: MapFit) -> Road | None:
        return Road(self.scene_map, fit, self.size_px) if self.scene_map and fit.status != "needs_new_map" else None


def _parts(track: Boxes) -> tuple[Boxes, int, Boxes | None]:
    """Observed rows from near to far, the direction, and the distant rows if the labels form two runs."""
    if parts := segments(track):
        return parts[0], RECEDES if track.label[0] == Label.OBSERVED else APPROACHES, parts[1]
    observed = observed_rows(track)
    direction = direction_of(observed) if len(observed) else RECEDES
    return observed[::direction], direction, None


def scenes_in(release: Release, split: str) -> list[str]:
    return sorted({clip.scene for clip in release.clips if clip.split == split})


def clips_in(release: Release, scenes: Collection[str]) -> Iterator[MappedClip]:
    """Read one at a time."""
    for clip in release.clips:
        if clip.scene in scenes:
            boxes, scene_map = release.clip_boxes(clip.clip_id), release.maps.get(clip.scene)
            yield MappedClip(
                clip.scene, clip.name, clip.size_px, clip.fps, boxes, scene_map, clip.fits, clip.frame_count
            )
