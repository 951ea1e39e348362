"""Writes a release straight from boxes, with no workspace, no map fitting and no checks."""

from pathlib import Path

from farlane.pipeline.exchange.track_facts import track_columns
from farlane.storage.release import ReleaseClip, open_release, write_release
from farlane.storage.scene_map import MapFit


def make_release(
    folder, boxes, maps=None, splits=None, fits=None, fps=25, size_px=(352, 288), observed_frames=60, distant_frames=125
):
    """`boxes` and `fits` are keyed by "scene/clip", `maps` and `splits` by scene."""
    maps, clips = maps or {}, []
    splits = {key.split("/")[0]: "train" for key in boxes} | (splits or {})
    for clip_id, key in enumerate(sorted(boxes, key=lambda key: key.split("/", 1))):
        scene, name = key.split("/", 1)
        own = boxes[key].with_columns(clip_id=clip_id).sorted()
        clip = ReleaseClip(
            clip_id=clip_id,
            scene=scene,
            name=name,
            split=splits[scene],
            width_px=size_px[0],
            height_px=size_px[1],
            fps=fps,
            frame_count=int(own.frame.max(initial=0)) + 1,
            fits=(fits or {}).get(key, [MapFit(status="fits")] if scene in maps else []),
        )
        clips.append((clip, own, track_columns(own, fps, observed_frames, distant_frames, {}, {})))
    write_release(Path(folder), clips, maps, splits, observed_frames, distant_frames).seal()
    return open_release(folder)
