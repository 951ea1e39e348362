"""A trained run, loaded and ready to continue tracks."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file

from farlane.model.clips import MappedClip
from farlane.model.learner import best_device, threads_for
from farlane.model.map_rstnet import predictor as map_rstnet
from farlane.model.map_rstnet.network import MapRstnet
from farlane.model.options import PERSPECTIVE_NET_SIZES
from farlane.model.perspective_net import predictor as perspective_net
from farlane.model.perspective_net.network import PerspectiveNet
from farlane.model.prediction import Prediction, Predictor
from farlane.model.road import Road
from farlane.model.runs import WEIGHTS, read_run
from farlane.model.traffic import Ints, Traffic, observed_rows, outward
from farlane.storage.boxes import Boxes, Floats
from farlane.storage.errors import FarlaneError
from farlane.storage.scene_map import APPROACHES, RECEDES
from farlane.storage.settings import MODEL_FPS
from farlane.storage.store import Store, local_copy


@dataclass(frozen=True)
class Continuation:
    ltwh: Floats
    """(T, 4)."""
    radius_px: Floats | None
    """(T, 2): half axes in x and y of the ellipse that holds the true bottom centre 90% of the time."""


class Reconstructor:
    def __init__(self, run: Path | str) -> None:
        """`run` is a folder or an `s3://` URL."""
        self.record = read_run(run)
        options = self.record.options
        self.needs_map = options.model == "map-rstnet" and options.map_features
        self.horizon_s = options.distant_frames / MODEL_FPS
        self._predict: Predictor
        network: MapRstnet | PerspectiveNet
        if options.model == "map-rstnet":
            network = MapRstnet(options).to(best_device())
            self._predict = partial(map_rstnet.predict, network)
        else:
            size = PERSPECTIVE_NET_SIZES[options.preset]
            network = PerspectiveNet(size.members, size.width)
            self._predict = partial(perspective_net.predict, network, options.distant_frames)
        try:
            network.eval().load_state_dict(load_file(local_copy(run) / WEIGHTS))
        except (SafetensorError, RuntimeError) as error:
            raise FarlaneError(
                f"{Store(run).url(WEIGHTS)} is damaged, or belongs to another run. Train again."
            ) from error

    def predict(self, traffic: Traffic, index: Ints) -> Prediction:
        with threads_for(self.record.options):
            return self._predict(traffic, index)

    def extend(
        self,
        track: Boxes,
        time_s: Floats,
        size_px: tuple[int, int],
        road: Road | None = None,
        neighbours: Boxes | None = None,
    ) -> Continuation:
        """One track at video times (T,) that all lie after its end, or all before its start.

        All rows of `track` are used, whatever their label. Of `neighbours`, only observed rows are.
        """
        if len(track) < 2:
            raise FarlaneError("A track needs two boxes before it can be extended.")
        if self.needs_map and road is None:
            raise FarlaneError("Map-RSTNet needs a map that fits the clip. PerspectiveNet does not.")
        own_direction = APPROACHES if (time_s < track.time_s[0]).all() else RECEDES
        own = outward(track[::own_direction], own_direction)
        others = observed_rows(neighbours if neighbours is not None else Boxes.empty()).sorted()
        clip = MappedClip("", "", size_px, MODEL_FPS, others)
        tracks = [other for traffic in clip.traffic() for other in traffic.tracks if other.track_id != own.track_id]
        tracks = sorted([*tracks, own], key=lambda each: each.end_s)
        prediction = self.predict(Traffic(size_px, road, tracks), np.array([tracks.index(own)]))
        found = prediction.at(own.outward_s(time_s)[None])
        return Continuation(found.ltwh[0], None if found.radius_px is None else found.radius_px[0])
