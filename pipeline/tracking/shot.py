"""From the detections of one camera position, or a stretch of a long one, to its candidates."""

from collections.abc import Sequence

from farlane.pipeline.tracking.association import associate
from farlane.pipeline.tracking.background import Specks
from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.doubt import doubts
from farlane.pipeline.tracking.finishing import labelled, smoothed
from farlane.pipeline.tracking.follow import follow_tracklets
from farlane.pipeline.tracking.footage import Footage, Span
from farlane.pipeline.tracking.linking import link
from farlane.pipeline.tracking.pruning import drop_duplicates, drop_false, plausible
from farlane.pipeline.tracking.stretches import Candidate
from farlane.pipeline.tracking.tracklet import by_frame
from farlane.pipeline.tracking.unclaimed import unclaimed_vehicles
from farlane.pipeline.tracking.view import View
from farlane.storage.tracks import TrackNotes


def track_shot(footage: Footage, spans: Sequence[Span], detections: Detections, specks: Specks) -> list[Candidate]:
    """In order of appearance."""
    shot, size_px = Span.joined(spans), (footage.video.width_px, footage.video.height_px)
    tracklets, spare = associate(plausible(detections, size_px), shot)
    seen = by_frame(tracklets)
    view = View.learn(size_px, seen.ltwh, seen.track_id)
    tracklets = drop_duplicates(tracklets)
    follow_tracklets(tracklets, view, spare, footage, spans)
    tracklets += unclaimed_vehicles(specks, tracklets, view, shot)
    tracklets = drop_false(drop_duplicates(link(tracklets, view)), view)

    tracklets.sort(key=lambda tracklet: (tracklet.boxes.frame[0], *tracklet.boxes.ltwh[0]))
    ids = {tracklet: track_id for track_id, tracklet in enumerate(tracklets, 1)}
    for tracklet in tracklets:
        tracklet.partners = [partner for partner in tracklet.partners if partner in ids]
    finished = []
    for tracklet, (doubt, reasons) in zip(tracklets, doubts(tracklets, view, shot), strict=True):
        boxes = labelled(smoothed(tracklet.boxes, view), view).with_columns(track_id=ids[tracklet])
        boxes.ltwh[:, :2] += shot.shifts[shot.frames.searchsorted(boxes.frame)]
        vehicle_class, partners = tracklet.class_votes.most_common(1)[0][0], [ids[one] for one in tracklet.partners]
        finished.append(Candidate(boxes, TrackNotes(vehicle_class, doubt, reasons, partners)))
    return finished
