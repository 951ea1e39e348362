"""Writes "CVAT for video 1.1", and the labels that a CVAT task needs in order to keep Farlane's attributes."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from farlane.storage.boxes import ORIGIN_NAMES, Boxes, Label
from farlane.storage.formats.cvat import EXACT, ID_ATTRIBUTE, LABEL_ATTRIBUTE, ORIGIN_ATTRIBUTE, SCORE_ATTRIBUTE
from farlane.storage.formats.labels import DEFAULT_CLASS, ClipLabels

CVAT_LABELS = "cvat-labels.json"
LABEL_NAMES = [label.name.lower() for label in Label]
_ATTRIBUTES: list[dict[str, Any]] = [
    {"name": ID_ATTRIBUTE, "mutable": False, "input_type": "text", "default_value": "", "values": [""]},
    {
        "name": LABEL_ATTRIBUTE,
        "mutable": True,
        "input_type": "radio",
        "default_value": "observed",
        "values": LABEL_NAMES,
    },
    {
        "name": ORIGIN_ATTRIBUTE,
        "mutable": True,
        "input_type": "select",
        "default_value": "manual",
        "values": ORIGIN_NAMES,
    },
    {"name": SCORE_ATTRIBUTE, "mutable": True, "input_type": "text", "default_value": "1", "values": ["1"]},
]
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def write_cvat_labels(path: Path, classes: Iterable[str]) -> None:
    """What to paste into the Raw tab of a new task's labels. CVAT drops attributes that its task does not have."""
    labels = [{"name": name, "type": "rectangle", "attributes": _ATTRIBUTES} for name in sorted(set(classes))]
    path.write_text(json.dumps(labels, indent=1, ensure_ascii=False), encoding="utf-8")


def write_cvat(path: Path, labels: ClipLabels) -> None:
    """The clip must have its size and length. Every box is a keyframe, since CVAT throws the others away."""
    assert labels.frame_count is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n{_meta(labels)}')
        for track in labels.boxes.tracks():
            track_id = int(track.track_id[0])
            file.write(f'<track id="{track_id}" label="{_text(labels.classes.get(track_id, DEFAULT_CLASS))}">\n')
            file.writelines(_boxes(track, labels.frame_count))
            file.write("</track>\n")
        file.write("</annotations>\n")


def _text(value: object) -> str:
    return escape(_NOT_IN_XML.sub(" ", str(value)), {'"': "&quot;"})


def _meta(labels: ClipLabels) -> str:
    assert labels.size_px is not None and labels.frame_count is not None
    attributes = "".join(
        "<attribute>"
        + "".join(f"<{key}>{chr(10).join(value) if key == 'values' else value}</{key}>" for key, value in entry.items())
        + "</attribute>"
        for entry in _ATTRIBUTES
    )
    classes = "".join(
        f"<label><name>{_text(name)}</name><type>rectangle</type><attributes>{attributes}</attributes></label>\n"
        for name in sorted({DEFAULT_CLASS, *labels.classes.values()})
    )
    return (
        f"<meta>\n<task>\n<name>{_text(labels.name)}</name><size>{labels.frame_count}</size><mode>interpolation</mode>\n"
        f"<start_frame>0</start_frame><stop_frame>{labels.frame_count - 1}</stop_frame>\n<labels>\n{classes}</labels>\n"
        f"<original_size><width>{labels.size_px[0]}</width><height>{labels.size_px[1]}</height></original_size>\n"
        f"</task>\n<farlane_fps>{labels.fps}</farlane_fps>\n</meta>\n"
    )


def _boxes(track: Boxes, frame_count: int) -> Iterator[str]:
    """Each visible span is closed by an `outside` box on the frame after it, unless the clip ends there."""
    frames = track.frame.tolist()
    columns = (track.ltwh.tolist(), track.occluded.tolist(), track.label.tolist(), track.origin.tolist(), track.score)
    own_id = f'<attribute name="{ID_ATTRIBUTE}">{track.track_id[0]}</attribute>'
    for frame, following, ltwh, occluded, label, origin, score in zip(
        frames, [*frames[1:], frame_count], *columns, strict=True
    ):
        left, top, width, height = (Decimal(repr(side)) for side in ltwh)
        rest = (
            f'occluded="{occluded:d}" keyframe="1" xtl="{left}" ytl="{top}" xbr="{EXACT.add(left, width)}" '
            f'ybr="{EXACT.add(top, height)}" z_order="0">{own_id}'
            f'<attribute name="{LABEL_ATTRIBUTE}">{LABEL_NAMES[label]}</attribute>'
            f'<attribute name="{ORIGIN_ATTRIBUTE}">{ORIGIN_NAMES[origin]}</attribute>'
            f'<attribute name="{SCORE_ATTRIBUTE}">{score!s}</attribute></box>\n'
        )
        yield f'<box frame="{frame}" outside="0" {rest}'
        if following > frame + 1:
            yield f'<box frame="{frame + 1}" outside="1" {rest}'
