"""Finds the detector's weights, and fetches the official ones once."""

import os
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from farlane.storage.errors import SetupError
from farlane.storage.files import appearing_whole, cache_folder

OFFICIAL_URL = "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n.pt"
OFFICIAL_SHA256 = "0ebbc80d4a7680d14987a577cd21342b65ecfd94632bd9a8da63ae6417644ee1"
OFFICIAL_BYTES = 5_613_764


def find_weights(given: Path | None, download: bool = True) -> Path:
    if chosen := given or os.environ.get("FARLANE_WEIGHTS"):
        path = Path(chosen).expanduser().absolute()
        if not path.is_file():
            raise SetupError(f"There is no weights file at {path}. Check --weights and FARLANE_WEIGHTS.")
        return path
    path = cache_folder() / "yolo11n.pt"
    advice = f"Put the file from {OFFICIAL_URL} at {path}, or name other weights with --weights or FARLANE_WEIGHTS."
    if path.exists():
        _check(path.read_bytes(), f"{path} is not the official YOLO11n. {advice}")
        return path
    if not download:
        raise SetupError(f"The YOLO11n weights have not been downloaded. {advice}")
    try:
        with urlopen(OFFICIAL_URL, timeout=20) as response:
            data = response.read(OFFICIAL_BYTES + 1)
    except (OSError, HTTPException) as error:
        raise SetupError(f"The YOLO11n weights could not be downloaded ({error}). {advice}") from None
    _check(data, f"The download is not the official YOLO11n: its SHA-256 differs. {advice}")
    with appearing_whole(path) as partial:
        partial.write_bytes(data)
    return path


def _check(data: bytes, complaint: str) -> None:
    if sha256(data).hexdigest() != OFFICIAL_SHA256:
        raise SetupError(complaint)
