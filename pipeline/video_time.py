"""When each frame of a recording was taken."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime

_TIME_IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_T ]?(\d\d)[-_.:]?(\d\d)(?:[-_.:]?(\d\d))?(?!\d)")


class Clock:
    """Seconds from timestamps that may start anywhere, be missing or repeated, or be set back midway."""

    def __init__(self, tick_s: float, frame_s: float, troubles: Counter[str]) -> None:
        self._tick_s, self._frame_s, self._troubles = tick_s, frame_s, troubles
        self._anchor: tuple[int, float] | None = None
        self._last_s: float | None = None
        self._last_tick: int | None = None

    def read(self, tick: int | None, following: int | None) -> float:
        """A frame's time, from its stamp and that of the next frame."""
        last, self._last_tick = self._last_tick, tick
        if tick is not None and last is not None and following is not None:
            astray_s = max(last - tick, tick - following) * self._tick_s
            if last < following and astray_s > 1:  # A damaged stamp between two sound ones.
                tick, self._last_tick = None, last
        tick = None if tick == last else tick
        time_s = 0.0 if self._last_s is None else self._last_s + self._frame_s
        if tick is not None and self._anchor and self._last_s is not None:
            stamped_s = self._anchor[1] + (tick - self._anchor[0]) * self._tick_s
            if stamped_s > self._last_s + self._tick_s / 2:
                time_s = stamped_s
            elif stamped_s < self._last_s - 1:
                self._anchor = None
                self._troubles["Places where its clock was set back, and time was carried on"] += 1
            else:  # A misplaced stamp: stay close, so that the true ones can catch up.
                time_s = self._last_s + self._frame_s / 2
        if tick is not None and self._anchor is None:
            self._anchor = tick, time_s
        self._last_s = time_s = round(time_s, 9)
        return time_s


def recording_time(name: str, created_at: str | None) -> str | None:
    """The name's time comes first, since the file's own is often that of a later conversion."""
    with suppress(ValueError):
        if match := _TIME_IN_NAME.search(name):
            return datetime.strptime("".join(match.groups("00")), "%Y%m%d%H%M%S").isoformat()
    with suppress(ValueError):
        if created_at and (time := datetime.fromisoformat(created_at)).year >= 2000:
            return time.isoformat()
    return None
