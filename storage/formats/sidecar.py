"""The file beside MOT or LoRFT rows that keeps what they cannot: origin, label, score, class and guessed boxes."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, field_validator

from farlane.storage.boxes import ORIGIN_NAMES, Boxes, Origin
from farlane.storage.formats import limits
from farlane.storage.formats.documents import read_json
from farlane.storage.formats.labels import DEFAULT_CLASS, ClipLabels, steady_times

SIDECAR_NAME = "farlane.json"
_Frame = Annotated[int, Field(ge=1, le=limits.FRAMES)]
_Place = Annotated[float, Field(ge=-limits.COORDINATE_PX, le=limits.COORDINATE_PX)]
_Length = Annotated[float, Field(ge=0, le=limits.COORDINATE_PX)]


class _Track(BaseModel):
    """Each column is a list of changes, `[frame, value]`, so that it still applies after the rows were edited."""

    vehicle_class: str
    label: list[tuple[_Frame, Literal[0, 1]]] = Field(min_length=1)
    origin: list[tuple[_Frame, str]] = Field(min_length=1)
    score: list[tuple[_Frame, Annotated[float, Field(ge=0, le=1)]]] = Field(min_length=1)
    occluded: list[tuple[_Frame, bool]] = Field(min_length=1)
    reconstructed: dict[_Frame, tuple[_Place, _Place, _Length, _Length]] = {}
    """Guessed boxes stay out of the rows, where other programs would take them for ground truth."""

    @field_validator("origin")
    @classmethod
    def _known(cls, changes: list[tuple[int, str]]) -> list[tuple[int, str]]:
        if any(name not in ORIGIN_NAMES for _, name in changes):
            raise ValueError(f"an origin is one of {', '.join(ORIGIN_NAMES)}")
        return changes


class _Sidecar(BaseModel):
    format_version: Literal[1]
    scene: str | None
    clip: str
    tracks: dict[Annotated[int, Field(ge=0, le=limits.TRACK_ID)], _Track]


def write_sidecar(path: Path, labels: ClipLabels) -> Boxes:
    """Returns the boxes that belong in the rows."""
    tracks = {}
    for track in labels.boxes.tracks():
        guessed = track[track.origin == Origin.RECONSTRUCTED]
        tracks[int(track.track_id[0])] = _Track(
            vehicle_class=labels.classes.get(int(track.track_id[0]), DEFAULT_CLASS),
            label=_changes(track, track.label),
            origin=[(frame, ORIGIN_NAMES[origin]) for frame, origin in _changes(track, track.origin)],
            score=_changes(track, track.score),
            occluded=_changes(track, track.occluded),
            reconstructed=dict(zip((guessed.frame + 1).tolist(), guessed.ltwh.tolist(), strict=True)),
        )
    sidecar = _Sidecar(format_version=1, scene=labels.scene, clip=labels.name, tracks=tracks)
    path.write_text(sidecar.model_dump_json(), encoding="utf-8")
    return labels.boxes[labels.boxes.origin != Origin.RECONSTRUCTED]


def _changes(track: Boxes, column: NDArray[Any]) -> list[tuple[int, Any]]:
    rows = np.flatnonzero(np.r_[True, column[1:] != column[:-1]])
    return list(zip((track.frame[rows] + 1).tolist(), column[rows].tolist(), strict=True))


def apply_sidecar(path: Path, labels: ClipLabels, *, given: str) -> None:
    """Completes labels that were read from the rows. The column that those have `given` stays as it is."""
    sidecar = read_json(path, _Sidecar, limits.LABEL_FILE_BYTES)
    labels.scene, labels.name = sidecar.scene, sidecar.clip
    found = {int(track.track_id[0]): track for track in labels.boxes.tracks()}
    for track_id, known in sidecar.tracks.items():
        only_guessed = all(origin == "reconstructed" for _, origin in known.origin)
        if (track_id in found or only_guessed) and track_id not in labels.unnumbered:
            found[track_id] = _complete(found.get(track_id, Boxes.empty()), track_id, known, given, labels.fps)
            labels.classes[track_id] = known.vehicle_class
    labels.boxes = Boxes.concat(found.values()).sorted()


def _complete(track: Boxes, track_id: int, known: _Track, given: str, fps: float | None) -> Boxes:
    frame = np.setdiff1d(np.array(list(known.reconstructed), np.int32) - 1, track.frame)
    ltwh = [known.reconstructed[number + 1] for number in frame.tolist()]
    guessed = Boxes.of(frame, steady_times(frame, fps), ltwh, origin=Origin.RECONSTRUCTED, track_id=track_id)
    # A row that somebody has added in the place of a guess is no guess.
    origins = [(at, Origin.IMPORTED if name == "reconstructed" else Origin[name.upper()]) for at, name in known.origin]
    columns: dict[str, Any] = {"label": known.label, "score": known.score, "occluded": known.occluded}
    missing = {name: changes for name, changes in (columns | {"origin": origins}).items() if name != given}
    return Boxes.concat([_filled(track, missing), _filled(guessed, columns)])


def _filled(boxes: Boxes, columns: dict[str, list[tuple[int, Any]]]) -> Boxes:
    filled = {}
    for name, changes in columns.items():
        frames, values = zip(*sorted(changes), strict=True)
        filled[name] = np.array(values)[(np.searchsorted(frames, boxes.frame + 1, "right") - 1).clip(0)]
    return boxes.with_columns(**filled)
