"""A release's dataset card: its README, and a picture of each scene's map with its tracks."""

import json
import re
from collections import Counter, defaultdict
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, StrictUndefined

from farlane.model.map_fit import boxes_on_map, fit_numbers
from farlane.pipeline.maps.picture import draw_map
from farlane.storage.boxes import ORIGIN_NAMES, Boxes
from farlane.storage.formats.names import file_name
from farlane.storage.formats.splits import SPLITS
from farlane.storage.release import TRACKS, Release, ReleaseClip
from farlane.storage.scene_map import APPROACHES, RECEDES

CARD, PICTURES = "README.md", "pictures"
TRACKS_DRAWN, ROWS_PER_POINT = 300, 5
Table = list[dict[str, Any]]


def split_counts(release: Release) -> Table:
    tracks, rows = release.parquet(TRACKS).read(), Table()
    column = {name: tracks[name].to_numpy() for name in ("split", "box_count", "usable", "direction")}
    for split in SPLITS:
        clips, own = [clip for clip in release.clips if clip.split == split], column["split"] == split
        counts = {"scenes": len({clip.scene for clip in clips}), "clips": len(clips), "tracks": own.sum()}
        counts |= {"usable": column["usable"][own].sum(), "boxes": column["box_count"][own].sum()}
        for name, direction in (("receding", RECEDES), ("approaching", APPROACHES), ("unknown", 0)):
            counts[name] = (column["direction"][own] == direction).sum()
        rows.append({"split": split} | {name: int(count) for name, count in counts.items()})
    return rows


def write_card(release: Release, warnings: list[str]) -> None:
    """It depends on the content alone, with no date or path, so one content hash always has the same files."""
    by_scene, origins = defaultdict(list), {split: np.zeros(len(ORIGIN_NAMES), int) for split in SPLITS}
    for clip in release.clips:
        by_scene[clip.scene].append(clip)
    (release.folder / PICTURES).mkdir()
    for scene, clips in by_scene.items():
        drawn = []
        for clip in clips:
            boxes = release.clip_boxes(clip.clip_id)
            origins[clip.split] += np.bincount(boxes.origin, minlength=len(ORIGIN_NAMES))
            drawn.append(_sample(boxes, clip, TRACKS_DRAWN // len(clips) + 1))
        scene_map = release.maps.get(scene)
        size_px = scene_map.size_px if scene_map else clips[0].size_px
        (release.folder / _picture(scene)).write_bytes(draw_map(scene_map, Boxes.concat(drawn), size_px))
    agreement = release.parquet(TRACKS).read(["agreement"])["agreement"].drop_null().to_numpy()
    template = files("farlane.pipeline.exchange").joinpath("card.md.jinja").read_text(encoding="utf-8")
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = _as_text
    card = environment.from_string(template).render(
        release=release,
        splits=split_counts(release),
        origins=[{"split": split} | dict(zip(ORIGIN_NAMES, origins[split].tolist(), strict=True)) for split in SPLITS],
        agreement=agreement,
        methods=[{"made by": method, "clips": count} for method, count in Counter(map(_method, release.clips)).items()],
        scenes=[(scene, clips, quote(_picture(scene))) for scene, clips in by_scene.items()],
        warnings=warnings,
    )
    (release.folder / CARD).write_text(card, encoding="utf-8")


def _picture(scene: str) -> str:
    return f"{PICTURES}/{file_name(scene)}.png"


def _sample(boxes: Boxes, clip: ReleaseClip, tracks: int) -> Boxes:
    """A few of a clip's tracks, thinned, where the map's camera would have seen them."""
    rows = np.diff(boxes.track_bounds())
    chosen = np.repeat(np.arange(len(rows)) % (len(rows) // tracks + 1) == 0, rows)
    sample = boxes[np.flatnonzero(chosen)[::ROWS_PER_POINT]]
    if not clip.fits:
        return sample
    mapped = np.array([fit.status != "needs_new_map" for fit in clip.fits])
    return boxes_on_map(sample, clip.fits)[mapped[fit_numbers(clip.fits, sample.frame)]]


def _method(clip: ReleaseClip) -> str:
    known = clip.provenance
    parts = [f"imported from {' and '.join(known['imported_from'])}"] if known.get("imported_from") else []
    if known.get("detector"):
        weights = f", weights {known['weights_sha256']}" if known.get("weights_sha256") else ""
        parts.append(f"detector {known['detector']}{weights}, settings {json.dumps(known.get('settings', {}))}")
    return "; ".join(parts) or "drawn in review"


def _as_text(value: object) -> str:
    """Keeps a user's words from becoming Markdown or HTML."""
    text = f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())
    return re.sub(r"[\\`*\[\]<>|&#~!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
