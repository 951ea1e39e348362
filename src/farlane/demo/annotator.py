"""A scripted annotator. It knows the simulator's truth, and works through the same API as the review page."""

from collections import Counter
from contextlib import suppress

import numpy as np

from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.views import Json
from farlane.pipeline.exchange.overlap import same_place
from farlane.storage.boxes import Boxes, segments
from farlane.storage.errors import FarlaneError

CLICK_EVERY = 40
"""Frames between its clicks on a far vehicle."""


def review_clip(client: ReviewClient, clip_id: int, truth: Boxes) -> Counter[str]:
    """Accepts one track for each vehicle, after mending it, and rejects the others. Returns the count of each."""
    unclaimed = {int(vehicle.track_id[0]): vehicle for vehicle in truth.tracks()}
    decisions: Counter[str] = Counter()
    while track := client.next(clip_id=clip_id):
        hits = {number: _frames_on(track, vehicle) for number, vehicle in unclaimed.items()}
        number = max(hits, key=lambda number: len(hits[number]), default=None)
        if number is None or 2 * len(hits[number]) < len(track["boxes"]["frame"]):
            client.edit(track, "reject")
            decisions["rejected"] += 1
        else:
            client.edit(_mend(client, track, unclaimed.pop(number), hits[number]), "accept")
            decisions["accepted"] += 1
    return decisions


def _frames_on(track: Json, vehicle: Boxes) -> list[int]:
    frames, own, true = np.intersect1d(track["boxes"]["frame"], vehicle.frame, return_indices=True)
    return frames[same_place(np.array(track["boxes"]["ltwh"])[own], vehicle.ltwh[true])].tolist()


def _mend(client: ReviewClient, track: Json, vehicle: Boxes, hits: list[int]) -> Json:
    """Trims the ends that stray, extends the far end with a few clicks, and sets the observed/distant split."""
    if (hits[0], hits[-1]) != (track["boxes"]["frame"][0], track["boxes"]["frame"][-1]):
        track = client.edit(track, "trim", first=hits[0], last=hits[-1])
    if (parts := segments(vehicle)) is None:
        return track
    distant = parts[1]
    receding = distant.frame[0] > parts[0].frame[0]
    beyond = distant[distant.frame > hits[-1] if receding else distant.frame < hits[0]]
    if len(beyond):
        clicked = beyond[::-CLICK_EVERY]
        with suppress(FarlaneError):  # Too short or too slow a track to extend.
            track = client.extend(track, dict(zip(clicked.frame.tolist(), clicked.centre.tolist(), strict=True)))
    if (first_distant := int(distant.frame[0])) in track["boxes"]["frame"][1:-1]:
        track = client.edit(track, "boundary", frame=first_distant)
    return track
