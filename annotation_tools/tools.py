"""The actions that change a track's boxes or class."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from farlane.annotation_tools import shaping
from farlane.annotation_tools.change import Change
from farlane.annotation_tools.corrections import corrected
from farlane.model.traffic import with_one_boundary
from farlane.storage.boxes import Boxes, Label, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.tables import State

Id = Annotated[int, Field(ge=0, lt=2**31)]
Frame = Id
Position = Annotated[float, Field(ge=-100_000, le=100_000)]
Side = Annotated[float, Field(gt=0, le=100_000)]
Box = tuple[Position, Position, Side, Side]
VehicleClass = Annotated[str, Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]+$")]


class Draw(BaseModel):
    kind: Literal["draw"]
    clip_id: Id
    frame: Frame
    ltwh: Box
    vehicle_class: VehicleClass = "car"

    def apply(self, change: Change) -> None:
        time_s = change.times(self.frame)[self.frame]
        box = Boxes.of(self.frame, time_s, self.ltwh, origin=Origin.MANUAL)
        change.add(box, vehicle_class=self.vehicle_class, doubt=1.0)


class Place(BaseModel):
    """Makes a keyframe: moves or resizes the box on a frame, or puts one where the track has none."""

    kind: Literal["place"]
    frame: Frame
    ltwh: Box

    def apply(self, change: Change) -> None:
        draft, ltwh = change.one(), np.array(self.ltwh)
        track = draft.boxes()
        if self.frame in track.frame:
            track, draft.now.corrections = corrected(track, draft.now.corrections, self.frame, ltwh)
        else:
            track = shaping.with_new_keyframe(track, change.times(self.frame), self.frame, ltwh)
        change.reshape(draft, track)


class AtFrame(BaseModel):
    """The tools that need nothing but the frame on show."""

    kind: Literal["boundary", "unkey", "interpolate", "occlude", "outside"]
    frame: Frame

    def apply(self, change: Change) -> None:
        tool = {
            "boundary": shaping.with_boundary,
            "unkey": shaping.without_keyframe,
            "interpolate": shaping.straightened,
            "occlude": shaping.with_occlusion_toggled,
            "outside": lambda track, frame: track[~shaping.until_next_keyframe(track, frame)],
        }[self.kind]
        draft = change.one()
        change.reshape(draft, tool(draft.boxes(), self.frame))
        if self.kind == "unkey":
            draft.now.corrections = {key: at for key, at in draft.now.corrections.items() if key != str(self.frame)}


class Trim(BaseModel):
    kind: Literal["trim"]
    first: Frame = 0
    last: Frame = 2**31 - 1

    def apply(self, change: Change) -> None:
        track = change.one().boxes()
        change.reshape(change.one(), track[(track.frame >= self.first) & (track.frame <= self.last)])


class Fill(BaseModel):
    """Fills the gap that the frame lies in, or all of the track's gaps if it lies in none."""

    kind: Literal["fill"]
    frame: Frame

    def apply(self, change: Change) -> None:
        draft = change.one()
        track, time_s = draft.boxes(), change.times()
        in_gap = track.frame[0] < self.frame < track.frame[-1] and self.frame not in track.frame
        whole = shaping.filled(track, time_s, *(shaping.gap_around(track, self.frame) if in_gap else (0, len(time_s))))
        if len(whole) == len(track):
            raise FarlaneError("This track has no gap to fill.")
        change.reshape(draft, whole)


class Split(BaseModel):
    """The rows from the frame on become a new track."""

    kind: Literal["split"]
    frame: Frame

    def apply(self, change: Change) -> None:
        draft = change.one()
        track, row = draft.boxes(), draft.row
        if not track.frame[0] < self.frame <= track.frame[-1]:
            raise FarlaneError("Split on a frame that has part of the track before it and part from it on.")
        change.reshape(draft, track[track.frame < self.frame])
        notes = {
            "vehicle_class": row.vehicle_class,
            "doubt": row.doubt,
            "reasons": [f"split from track {row.track_id}"],
        }
        change.add(track[track.frame >= self.frame], **notes)


class Merge(BaseModel):
    """The first track takes the second's rows where it has none or only a guess, and the gap between them is filled."""

    kind: Literal["merge"]

    def apply(self, change: Change) -> None:
        kept, merged = change.two()
        one, other = kept.boxes(), merged.boxes()
        gap = min(one.frame[-1], other.frame[-1]), max(one.frame[0], other.frame[0])
        seen = one[(one.origin != Origin.RECONSTRUCTED) | ~np.isin(one.frame, other.frame)]
        both = shaping.filled(shaping.joined(seen, other), change.times(), *gap)
        change.reshape(kept, with_one_boundary(both))
        change.reopen(merged)
        kept.now.corrections = merged.now.corrections | kept.now.corrections
        merged.now.state, merged.now.merged_into = State.REMOVED, kept.row.id


class Swap(BaseModel):
    kind: Literal["swap"]
    frame: Frame

    def apply(self, change: Change) -> None:
        drafts = change.two()
        for draft, track in zip(drafts, shaping.swapped(drafts[0].boxes(), drafts[1].boxes(), self.frame), strict=True):
            change.reshape(draft, with_one_boundary(track))
            draft.now.corrections = {key: at for key, at in draft.now.corrections.items() if int(key) < self.frame}


class Classify(BaseModel):
    kind: Literal["classify"]
    vehicle_class: VehicleClass

    def apply(self, change: Change) -> None:
        change.reopen(change.one())
        change.one().now.vehicle_class = self.vehicle_class


class Extend(BaseModel):
    """Keeps a proposal. It comes back row by row, so that what is stored is exactly what the person saw."""

    kind: Literal["extend"]
    frame: list[Frame] = Field(min_length=1)
    ltwh: list[Box]
    origin: list[Origin]
    score: list[Annotated[float, Field(ge=0, le=1)]]

    @model_validator(mode="after")
    def _columns_match(self) -> Self:
        if not len(self.frame) == len(self.ltwh) == len(self.origin) == len(self.score):
            raise ValueError("the columns differ in length")
        return self

    def apply(self, change: Change) -> None:
        draft = change.one()
        track, time_s = draft.boxes(), change.times(*self.frame)[self.frame]
        new = Boxes.of(
            self.frame, time_s, self.ltwh, origin=self.origin, score=self.score, label=Label.DISTANT
        ).with_columns(clip_id=draft.row.clip_id)
        forwards = min(self.frame) > track.frame[0]
        far_end = track.frame >= min(self.frame) if forwards else track.frame <= max(self.frame)
        change.reshape(draft, shaping.joined(track[~(far_end & (track.origin == Origin.RECONSTRUCTED))], new))
