"""Map-RSTNet's residual sequence-to-sequence network (equations 8 and 9) and its loss (equations 12 to 14)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, smooth_l1_loss

from farlane.model.map_rstnet.refresh import GeometryRefresh
from farlane.model.map_rstnet.states import GEOMETRY, POSITION, SIZE, VELOCITY_SCALE
from farlane.model.options import MAP_RSTNET_SIZES, TrainingOptions

POSITION_WEIGHT, VELOCITY_WEIGHT, ENDPOINT_WEIGHT = 1200.0, 10.0, 150.0
SMOOTH_L1_BETA = 0.05
_FEATURES, _LAYERS = 10, 2
_USUAL_STEP = 0.002
"""The size of a frame's residual. Counting the output in this unit keeps a new network inside the clamp, where it
has a gradient."""


class MapRstnet(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, options: TrainingOptions) -> None:
        super().__init__()
        self.options, self.size = options, MAP_RSTNET_SIZES[options.preset]
        self.steps = math.ceil(options.distant_frames / self.size.stride)
        hidden, drop = self.size.hidden, self.size.dropout

        def embedding() -> nn.Module:
            return nn.Sequential(nn.Linear(_FEATURES, hidden), nn.LayerNorm(hidden), nn.ReLU(), nn.Dropout(drop))

        self.encoder_embedding, self.decoder_embedding = embedding(), embedding()
        self.encoder = nn.LSTM(hidden, hidden, _LAYERS, batch_first=True, dropout=drop)
        self.decoder = nn.ModuleList(nn.LSTMCell(hidden, hidden) for _ in range(_LAYERS))
        self.head = nn.Sequential(nn.Linear(hidden, hidden // 2), nn.ReLU(), nn.Linear(hidden // 2, 2))
        self.register_buffer("centre", torch.zeros(_FEATURES))
        self.register_buffer("spread", torch.ones(_FEATURES))

    def standardise_by(self, states: Tensor) -> None:
        """A fixed change of units before the embeddings, which they could have learnt but slowly."""
        anchored = self._anchored(states)[0].flatten(0, 1)
        self.centre.copy_(anchored.mean(0))
        self.spread.copy_(anchored.std(0).nan_to_num().clamp(min=1e-3))

    def _anchored(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Equation 8: the states relative to the last observed position, and that anchor (N, 2)."""
        anchor = states[:, -1, POSITION] * self.options.offsets
        return torch.cat([states[..., POSITION] - anchor[:, None], states[..., POSITION.stop :]], -1), anchor

    def forward(
        self, states: Tensor, table: Tensor, zone: Tensor, direction: Tensor, reference: Tensor, forced: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Absolute positions and residuals, (N, steps, 2) each, from states (N, T, 10).

        After each step for which `forced` (N, steps, 1) is true, decoding goes on from `reference` (N, steps, 2).
        """
        stride, options = self.size.stride, self.options
        relative, anchor = self._anchored(states)
        _, (hidden, cell) = self.encoder(self.encoder_embedding((relative - self.centre) / self.spread))
        memory = [(hidden[layer].float(), cell[layer].float()) for layer in range(_LAYERS)]
        fed, position, geometry = relative[:, -1], states[:, -1, POSITION], states[:, -1, GEOMETRY]
        refresh = GeometryRefresh(table, zone, direction, position, geometry)
        positions, residuals = [], []
        for step in range(self.steps):
            values = self.decoder_embedding((fed - self.centre) / self.spread)
            for layer, lstm in enumerate(self.decoder):
                memory[layer] = lstm(dropout(values, self.size.dropout * bool(layer), self.training), memory[layer])
                values = memory[layer][0]
            residual = (self.head(values).float() * _USUAL_STEP).clamp(-options.step_limit, options.step_limit) * stride
            residuals.append(residual)
            positions.append(position + residual)
            position = torch.where(forced[:, step], reference[:, step], positions[-1])
            if options.refresh and (step + 1) % options.refresh_interval == 0:
                geometry = refresh(position.detach())
            fed = torch.cat([position - anchor, states[:, -1, SIZE], residual * (VELOCITY_SCALE / stride), geometry], 1)
        return torch.stack(positions, 1), torch.stack(residuals, 1)

    def loss(self, positions: Tensor, residuals: Tensor, start: Tensor, reference: Tensor) -> Tensor:
        """Equation 12. `start` (N, 2) is the last observed position."""
        weight = positions.new_tensor([1, self.options.y_weight or self.size.y_weight])
        squares = ((positions - reference) * weight).square().sum(-1)
        steps = reference.diff(dim=1, prepend=start[:, None])
        per_step = weight * (VELOCITY_SCALE / self.size.stride)
        velocity = smooth_l1_loss(residuals * per_step, steps * per_step, beta=SMOOTH_L1_BETA)
        u = positions[..., 0]
        boundary = (-u).relu().square() + (u - 1).relu().square()
        return (
            POSITION_WEIGHT * squares.mean()
            + VELOCITY_WEIGHT * velocity
            + ENDPOINT_WEIGHT * squares[:, -1].mean()
            + self.options.boundary_weight * boundary.mean()
        )
