"""The one columnar type that holds boxes, from the tracker to a release."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Label(IntEnum):
    OBSERVED = 0
    DISTANT = 1


class Origin(IntEnum):
    DETECTED = 0
    FOLLOWED = 1
    MANUAL = 2
    INTERPOLATED = 3
    RECONSTRUCTED = 4
    """A guess beyond the last seen or placed box: never a training target or a scoring reference."""
    IMPORTED = 5


ORIGIN_NAMES = [origin.name.lower() for origin in Origin]
SIDES = ("left", "top", "width", "height")
SCHEMA = pa.schema(
    [
        ("clip_id", pa.int32()),
        ("track_id", pa.int32()),
        ("frame", pa.int32()),
        ("time_s", pa.float64()),
        *((side, pa.float64()) for side in SIDES),
        ("score", pa.float32()),
        ("occluded", pa.bool_()),
        ("label", pa.int8()),
        ("origin", pa.dictionary(pa.int8(), pa.string())),
    ],
    metadata={"farlane.boxes": "1"},
)


@dataclass(frozen=True, eq=False)
class Boxes:
    """N boxes. `ltwh` is (N, 4), in the stored picture's pixels; every other column is (N,). Frames count from 0."""

    clip_id: NDArray[np.int32]
    track_id: NDArray[np.int32]
    frame: NDArray[np.int32]
    time_s: Floats
    ltwh: Floats
    score: NDArray[np.float32]
    occluded: NDArray[np.bool_]
    label: NDArray[np.int8]
    origin: NDArray[np.int8]

    @classmethod
    def of(
        cls,
        frame: ArrayLike,
        time_s: ArrayLike,
        ltwh: ArrayLike,
        *,
        origin: ArrayLike,
        track_id: ArrayLike = 0,
        clip_id: ArrayLike = 0,
        score: ArrayLike = 1.0,
        occluded: ArrayLike = False,
        label: ArrayLike = Label.OBSERVED,
    ) -> Self:
        """A single value stands for a whole column."""
        ltwh = np.asarray(ltwh, np.float64).reshape(-1, 4)

        def column(values: ArrayLike, dtype: type) -> Any:
            array: NDArray[Any] = np.asarray(values, dtype)
            return array if array.shape == (len(ltwh),) else np.full(len(ltwh), array)

        return cls(
            column(clip_id, np.int32),
            column(track_id, np.int32),
            column(frame, np.int32),
            column(time_s, np.float64),
            ltwh,
            column(score, np.float32),
            column(occluded, np.bool_),
            column(label, np.int8),
            column(origin, np.int8),
        )

    @classmethod
    def empty(cls) -> Self:
        return cls.of([], [], [], origin=[])

    @classmethod
    def concat(cls, parts: Iterable["Boxes"]) -> Self:
        columns = [part.columns() for part in parts] or [cls.empty().columns()]
        return cls(**{name: np.concatenate([part[name] for part in columns]) for name in columns[0]})

    def columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: slice | NDArray[Any] | list[int]) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boxes) and all(map(np.array_equal, self.columns().values(), other.columns().values()))

    def with_columns(self, **columns: Any) -> Self:
        """A copy with some columns replaced; a single value stands for a whole column."""
        changed: dict[str, Any] = {name: np.full_like(getattr(self, name), new) for name, new in columns.items()}
        return replace(self, **changed)

    def sorted(self) -> Self:
        """By clip, track and frame: the order in which boxes are stored."""
        return self[np.lexsort((self.frame, self.track_id, self.clip_id))]

    def track_bounds(self) -> NDArray[np.intp]:
        """(tracks + 1,) row offsets of sorted boxes: track k is rows `bounds[k]:bounds[k + 1]`."""
        changes = (np.diff(self.track_id) != 0) | (np.diff(self.clip_id) != 0)
        return np.flatnonzero(np.r_[True, changes, True]) if len(self) else np.zeros(1, np.intp)

    def tracks(self) -> Iterator[Self]:
        """A view of each track of sorted boxes."""
        return (self[start:stop] for start, stop in pairwise(self.track_bounds()))

    @property
    def centre(self) -> Floats:
        return centres(self.ltwh)

    @property
    def bottom_centre(self) -> Floats:
        return feet(self.ltwh)

    def to_arrow(self) -> pa.Table:
        columns = self.columns() | dict(zip(SIDES, self.ltwh.T, strict=True))
        columns["origin"] = pa.DictionaryArray.from_arrays(self.origin, ORIGIN_NAMES)
        return pa.table([columns[name] for name in SCHEMA.names], schema=SCHEMA)

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        """Columns beyond the schema's are ignored."""
        origin = [
            np.array([ORIGIN_NAMES.index(name) for name in chunk.dictionary.to_pylist()], np.int8)[chunk.indices]
            for chunk in table["origin"].chunks
            if len(chunk)
        ]
        plain = {name: table[name].to_numpy() for name in SCHEMA.names if name not in (*SIDES, "origin")}
        ltwh = np.column_stack([table[side].to_numpy() for side in SIDES])
        return cls(**plain, ltwh=ltwh, origin=np.concatenate([np.empty(0, np.int8), *origin]))

    def to_bytes(self) -> bytes:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(
            sink, SCHEMA, options=pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        ) as stream:
            stream.write_table(self.to_arrow())
        return sink.getvalue().to_pybytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.from_arrow(pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all())


def centres(ltwh: Floats) -> Floats:
    return ltwh[..., :2] + ltwh[..., 2:] / 2


def feet(ltwh: Floats) -> Floats:
    """Bottom centres, where each vehicle meets the road: equation 2 of the LoRFT paper."""
    return ltwh[..., :2] + ltwh[..., 2:] * (0.5, 1.0)


def boxes_around(points: Floats, sizes: Floats) -> Floats:
    """The inverse of `feet`."""
    return np.concatenate([points - sizes * (0.5, 1.0), sizes], -1)


def rows_of_frame(frames: NDArray[np.int32], frame: int) -> slice:
    """Where one frame lies in a rising column of them."""
    return slice(*frames.searchsorted(np.array([frame, frame + 1], frames.dtype)))


def segments(track: Boxes) -> tuple[Boxes, Boxes] | None:
    """One track's observed and distant rows, both running from near to far, so backwards in time if it approaches.

    The distant rows stop before the first reconstructed one. None unless the labels form exactly two runs.
    """
    if np.count_nonzero(np.diff(track.label)) != 1:
        return None
    outward = track[::-1] if track.label[0] == Label.DISTANT else track
    split = int(outward.label.argmax())
    guessed = np.flatnonzero(outward.origin == Origin.RECONSTRUCTED)
    start = guessed[guessed < split].max(initial=-1) + 1
    stop = guessed[guessed >= split].min(initial=len(outward))
    return outward[start:split], outward[split:stop]
