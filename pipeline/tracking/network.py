"""Runs YOLO11 on the best device at hand: OpenVINO on a CPU, batched half precision on CUDA."""

import json
import os
import threading
import warnings
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from farlane.pipeline.tracking.looks import CANVAS_PX, STRIDES
from farlane.pipeline.tracking.ultralytics_parts import Detect, load_checkpoint
from farlane.pipeline.video import Picture
from farlane.storage.errors import SetupError
from farlane.storage.files import appearing_whole, cache_folder

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import openvino as ov

VEHICLE_NAMES = {"bus", "car", "lorry", "motor", "motorbike", "motorcycle", "pickup", "truck", "van", "vehicle"}

Outputs = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Per anchor: (B, 4, bins, anchors) logits of the distance to each edge, and (B, classes, anchors) class logits."""


class Network(Protocol):
    classes: list[str]
    batch_size: int
    parallel_calls: int

    def __call__(self, canvases: Picture) -> Outputs:
        """`canvases` is (B, height, width, 3), in BGR."""
        ...


def open_network(weights: Path, digest: str) -> Network:
    return TorchNetwork(weights, "cuda") if torch.cuda.is_available() else OpenVinoNetwork(weights, digest)


class _VehicleYolo(torch.nn.Module):
    """YOLO cut down to its vehicle classes, and short of the decoding of boxes: in 16 bits a coordinate near 400
    is only good to a pixel or two, and few anchors need decoding at all."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        try:
            self.yolo = load_checkpoint(weights, fuse=True)[0]
        except Exception as error:
            raise SetupError(f"{weights} is not an Ultralytics checkpoint that can be loaded safely.") from error
        head = self.yolo.model[-1]
        if type(head) is not Detect or head.reg_max == 1 or tuple(head.stride.tolist()) != STRIDES:
            raise SetupError(f"{weights} is not a YOLO11 detection model.")
        names = self.yolo.names
        kept = [index for index, name in names.items() if name.lower() in VEHICLE_NAMES]
        if not kept:
            raise SetupError(f"{weights} has no vehicle class. Name its classes from: {sorted(VEHICLE_NAMES)}.")
        self.classes = [names[index].lower() for index in kept]
        for branch in head.cv3:
            last = branch[-1]
            last.weight.data, last.bias.data = last.weight.data[kept], last.bias.data[kept]
        head.nc = len(kept)
        head.forward = lambda features: head.forward_head(features, **head.one2many)

    def forward(self, canvases: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        rgb = canvases.permute(0, 3, 1, 2).flip(1).to(next(self.parameters()).dtype) / 255
        raw = self.yolo(rgb)
        return raw["boxes"].unflatten(1, (4, -1)), raw["scores"]


class TorchNetwork:
    batch_size = 32
    parallel_calls = 2

    def __init__(self, weights: Path, device: str) -> None:
        self._device = device
        self._yolo = _VehicleYolo(weights).to(device, torch.float16 if device == "cuda" else torch.float32)
        self.classes = self._yolo.classes

    @torch.inference_mode()
    def __call__(self, canvases: Picture) -> Outputs:
        edges, scores = self._yolo(torch.from_numpy(canvases).to(self._device))
        return edges.float().cpu().numpy(), scores.float().cpu().numpy()


class OpenVinoNetwork:
    batch_size = 1

    def __init__(self, weights: Path, digest: str) -> None:
        width, height = CANVAS_PX
        folder = cache_folder() / "openvino" / f"{digest[:16]}-{width}x{height}-{ov.__version__.split('-')[0]}-v1"
        if not (folder / "network.xml").exists():
            _convert(weights, (1, height, width, 3), folder)
        self.classes = json.loads((folder / "classes.json").read_text())
        settings = {"PERFORMANCE_HINT": "THROUGHPUT", "ENABLE_CPU_PINNING": False, "CACHE_DIR": str(folder)}
        self._compiled = ov.Core().compile_model(folder / "network.xml", "CPU", settings)
        self.parallel_calls = self._compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._own = threading.local()
        # OpenVINO's Python binding deadlocks if two threads make its first call together.
        self(np.zeros((1, height, width, 3), np.uint8))

    def __call__(self, canvases: Picture) -> Outputs:
        if not hasattr(self._own, "request"):
            self._own.request = self._compiled.create_infer_request()
        edges, scores = self._own.request.infer([canvases], share_outputs=True).values()
        return edges, scores


def _convert(weights: Path, shape: tuple[int, ...], folder: Path) -> None:
    """The network's own file comes last, so its presence says that the folder is complete."""
    yolo = _VehicleYolo(weights).eval()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        converted = ov.convert_model(yolo, example_input=torch.zeros(shape, dtype=torch.uint8), input=[shape])
    with appearing_whole(folder / "classes.json") as partial:
        partial.write_text(json.dumps(yolo.classes))
    with appearing_whole(folder / "network.xml") as partial:
        ov.save_model(converted, partial, compress_to_fp16=False)
        partial.with_suffix(".bin").replace(folder / "network.bin")
