"""Ends the runs whose worker has vanished. Prefect alone would show them as running for ever.

Each run counts up a label. Only the watchdog's own clock is read, and it stands while the server is away.
"""

import time
from typing import Any

from farlane.flows.control import Prefect

TAG = "farlane"
BEAT_LABEL = "farlane.beat"
BEAT_S = 4.0
SILENCE_S = 30.0
STARTING_S = 180.0
"""The silence allowed before a run's first beat, while Python and Prefect load."""
LOST = (
    "This run stopped answering: its worker was killed, or lost the Prefect server. "
    "What it had finished is kept. Run it again to do the rest."
)


class Watchdog:
    def __init__(self, prefect: Prefect) -> None:
        self._prefect = prefect
        self._heard: dict[tuple[str, Any], float] = {}

    def look(self) -> None:
        """To be called every few seconds. If it raises, the silence so far is forgiven."""
        heard, self._heard = self._heard, {}
        query = {"flow_runs": {"tags": {"all_": [TAG]}, "state": {"type": {"any_": ["PENDING", "RUNNING"]}}}}
        runs, now = self._prefect.request("POST", "/flow_runs/filter", query), time.monotonic()
        for run in runs:
            beat = run["labels"].get(BEAT_LABEL) if run["state_type"] == "RUNNING" else None
            since = self._heard[run["state_id"], beat] = heard.get((run["state_id"], beat), now)
            if now - since > (STARTING_S if beat is None else SILENCE_S):
                log = {"name": "farlane", "level": 40, "message": LOST, "flow_run_id": run["id"]}
                self._prefect.request("POST", "/logs/", [log | {"timestamp": time.time()}])
                self._prefect.set_state(run["id"], "CRASHED", LOST)
