"""Scene maps on LoRFT: proposals against withheld tracks, and the search for cameras that moved."""

import numpy as np
import shapely

from benchmarks.harness import needs, report, timed
from farlane.model.map_fit import describe_fit, fit_map, fit_numbers
from farlane.model.road import Road
from farlane.model.traffic import direction_of
from farlane.pipeline.maps.picture import draw_map
from farlane.pipeline.maps.propose import propose_map
from farlane.storage.boxes import Boxes, Label
from farlane.storage.formats.lorft import SIZE_PX, LorftFolder
from farlane.storage.scene_map import MapFit, SceneMap

Scenes = dict[str, dict[str, Boxes]]


def main() -> None:
    lorft = LorftFolder(needs("FARLANE_LORFT"))
    scenes: Scenes = {}
    for number, clip in enumerate(lorft.clips()):
        scenes.setdefault(str(clip.scene), {})[clip.name] = clip.boxes.with_columns(clip_id=number)
    maps = lorft.maps()
    proposals(scenes, maps, lorft.splits)
    moved_cameras(scenes, maps)
    wrong_maps(scenes, maps)
    pooled = {scene: Boxes.concat(clips.values()) for scene, clips in scenes.items()}
    with timed() as timing:
        for scene, boxes in pooled.items():
            draw_map(maps[scene], boxes, SIZE_PX)
    report("draw maps with their tracks", f"{len(scenes)} scenes", timing)


def proposals(scenes: Scenes, maps: dict[str, SceneMap], splits: dict[str, str]) -> None:
    """Tracks with even ids make the map and fit it to each clip. Those with odd ids are withheld."""
    scores, seconds = {}, 0.0
    for scene, clips in scenes.items():
        given = [boxes[boxes.track_id % 2 == 0] for boxes in clips.values()]
        with timed() as timing:
            proposal = propose_map(Boxes.concat(given), SIZE_PX)
        assert proposal is not None
        seconds += timing.seconds
        withheld = [boxes[boxes.track_id % 2 == 1] for boxes in clips.values()]
        held = np.concatenate(
            [in_own_zone(proposal, fit_map(proposal, one), other) for one, other in zip(given, withheld, strict=True)]
        )
        scores[scene] = held.sum(), len(held), area_px2(proposal), area_px2(maps[scene])
    for name, wanted in (("training and validation", ("train", "val")), ("test", ("test",))):
        table = np.array([score for scene, score in scores.items() if splits[scene] in wanted])
        held, points, area, authors_area = table.T
        size = f"{len(table)} {name} scenes"
        worst = f"worst scene: {100 * min(held / points):.1f}%"
        report("proposed maps: withheld points held", size, 100 * held.sum() / points.sum(), "%", peer=worst)
        largest = f"largest: {max(area / authors_area):.2f}"
        report("proposed maps: area over the authors'", size, area.sum() / authors_area.sum(), "", peer=largest)
    report("propose maps", f"{len(scenes)} scenes", seconds)


def moved_cameras(scenes: Scenes, maps: dict[str, SceneMap]) -> None:
    clips = [(name, boxes, maps[scene]) for scene, named in scenes.items() for name, boxes in named.items()]
    with timed() as timing:
        all_fits = [fit_map(scene_map, boxes) for _, boxes, scene_map in clips]
    report("fit maps to clips", f"{len(clips)} clips", timing)
    left_alone = []
    for (name, boxes, scene_map), fits in zip(clips, all_fits, strict=True):
        distant = boxes.label == Label.DISTANT
        before, after = (on_map(scene_map, chosen, boxes) for chosen in ([MapFit()], fits))
        if all(fit.status == "fits" for fit in fits):
            left_alone.append(before[distant].mean())
            continue
        moves = [describe_fit(fit, SIZE_PX) for fit in fits]
        peer = f"unfitted: {100 * before[distant].mean():.0f}%; all points, fitted: {100 * after.mean():.0f}%"
        report(
            "distant points on the fitted map",
            f"{name}: {', '.join(moves)}",
            100 * after[distant].mean(),
            "%",
            peer=peer,
        )
    report("distant points on the map, worst clip left alone", f"{len(left_alone)} clips", 100 * min(left_alone), "%")


def wrong_maps(scenes: Scenes, maps: dict[str, SceneMap]) -> None:
    """Each scene's first clip, against the maps of the three scenes before it."""
    names = list(scenes)
    pairs = [(scene, names[number - back]) for number, scene in enumerate(names) for back in (1, 2, 3)]
    fits = [fit_map(maps[other], next(iter(scenes[scene].values()))) for scene, other in pairs]
    refused = [any(fit.status == "needs_new_map" for fit in found) for found in fits]
    report("another scene's map is refused", f"{len(pairs)} pairs", 100 * np.mean(refused), "%")


def in_own_zone(scene_map: SceneMap, fits: list[MapFit], boxes: Boxes) -> np.ndarray:
    """Strictly: with no margin, and a ramp counts for its own direction only."""
    direction = np.repeat([direction_of(track) for track in boxes.tracks()], np.diff(boxes.track_bounds()))
    roads = [Road(scene_map, fit) for fit in fits]
    held = [(road.inside(boxes.bottom_centre) & (direction[:, None] == road.direction)).any(1) for road in roads]
    return np.array(held)[fit_numbers(fits, boxes.frame), np.arange(len(boxes))]


def on_map(scene_map: SceneMap, fits: list[MapFit], boxes: Boxes) -> np.ndarray:
    held = [Road(scene_map, fit).on_road(boxes.bottom_centre) for fit in fits]
    return np.array(held)[fit_numbers(fits, boxes.frame), np.arange(len(boxes))]


def area_px2(scene_map: SceneMap) -> float:
    return shapely.union_all(Road(scene_map).outlines).intersection(shapely.box(0, 0, *scene_map.size_px)).area


if __name__ == "__main__":
    main()
