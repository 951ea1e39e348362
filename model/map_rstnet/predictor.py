"""Map-RSTNet's path for each vehicle, from its last observed frames and the map."""

import numpy as np
import torch

from farlane.model.histories import Histories
from farlane.model.map_rstnet.network import MapRstnet
from farlane.model.map_rstnet.refresh import road_table
from farlane.model.map_rstnet.states import POSITION, observed_states, recover_points, road_for
from farlane.model.map_rstnet.windows import step_frames, strided_states
from farlane.model.prediction import Prediction, between_knots
from farlane.model.road import Road
from farlane.model.traffic import Ints, Traffic, in_batches, last_rows
from farlane.storage.boxes import Floats, boxes_around
from farlane.storage.settings import MODEL_FPS


def predict(network: MapRstnet, traffic: Traffic, index: Ints) -> Prediction:
    """Without a map every vehicle is left out."""
    road = road_for(traffic, network.options)
    if road is None:
        return Prediction(np.full((len(index), network.options.distant_frames, 4), np.nan))
    return Prediction(np.concatenate([_boxes(network, road, traffic, batch) for batch in in_batches(index)]))


@torch.no_grad()
def _boxes(network: MapRstnet, road: Road, traffic: Traffic, index: Ints) -> Floats:
    options, stride, device = network.options, network.size.stride, network.centre.device
    runs = [traffic.tracks[i].observed for i in index]
    direction = np.array([traffic.tracks[i].direction for i in index])
    states, zone, _ = observed_states(road, _filled(runs, options.observed_frames), direction)
    unforced = torch.zeros(len(index), network.steps, 1, dtype=torch.bool, device=device)
    positions, _ = network(
        torch.tensor(strided_states(states, stride), dtype=torch.float32, device=device),
        road_table(road).to(device),
        torch.tensor(zone, device=device),
        torch.tensor(direction, dtype=torch.float32, device=device),
        unforced.float(),
        unforced,
    )
    knots = np.concatenate([states[:, -1:, POSITION], positions.cpu().numpy()], 1)
    joining = between_knots(np.r_[0.0, step_frames(options.distant_frames, stride)], options.distant_frames)
    # The paper predicts a point only. The box around it shrinks as the perspective fit says.
    fit = Histories.of(runs, traffic.size_px, 60).fit(60, 4)
    sizes = fit.at(np.arange(1, options.distant_frames + 1) / MODEL_FPS)[..., 2:]
    return boxes_around(recover_points(road, zone, joining @ knots, direction), sizes)


def _filled(runs: list[Floats], frames: int) -> Floats:
    """(N, frames, 4). A history that is too short is continued backwards at its mean velocity."""
    ltwh, real = last_rows(runs, frames)
    missing = (~real).sum(1)[:, None]
    velocity = (ltwh[:, -1, :2] - ltwh[:, 0, :2]) / (frames - 1 - missing)
    ltwh[..., :2] -= (missing - np.arange(frames)).clip(0)[..., None] * velocity[:, None]
    return ltwh
