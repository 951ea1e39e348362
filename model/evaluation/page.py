"""The report as one HTML file that loads nothing from elsewhere."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from farlane.model.evaluation.scores import whole_seconds
from farlane.model.evaluation.tables import Scored, Table
from farlane.model.prediction import PERSPECTIVE_FIT
from farlane.storage.boxes import feet
from farlane.storage.settings import MODEL_FPS

_MOST_GALLERIES = 4
_SHOWN_HISTORY_FRAMES = 40
_BASELINE_COLOURS = ("#c3c7cd", "#9298a1", "#4b515a")
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def choose_examples(scored: Scored, names: Sequence[str]) -> Table:
    """The best, median and worst track of the leading methods, under their first seed."""
    tracks = [(cases, i) for cases in scored.all_cases for i in cases.index]
    rows = []
    for name in sorted(names, key=lambda name: scored.track_ade[name].mean())[:_MOST_GALLERIES]:
        ade = scored.track_ade[name][0]
        for rank, number in zip(("best", "median", "worst"), ade.argsort()[[0, len(ade) // 2, -1]], strict=True):
            cases, i = tracks[number]
            where = {"scene": cases.clip.scene, "clip": cases.clip.name, "track_id": cases.traffic.tracks[i].track_id}
            rows.append({"method": name, "rank": rank, "number": int(number), "ADE": float(ade[number])} | where)
    return rows


def render_page(data: dict[str, Any], scored: Scored) -> str:
    with rc_context(_STYLE):
        horizon = _picture(_horizon(data["horizon"], data["unit"]))
        threes = [data["examples"][start : start + 3] for start in range(0, len(data["examples"]), 3)]
        galleries = [(examples, _picture(_gallery(examples, scored))) for examples in threes]
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    return template.render(data, horizon_picture=horizon, galleries=galleries)


def _picture(figure: Figure) -> str:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=130)
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def _horizon(errors: dict[str, list[float]], unit: str) -> Figure:
    figure = Figure(figsize=(10, 3.6))
    axes = figure.add_axes((0.06, 0.13, 0.58, 0.84))
    lines = []
    for number, error in enumerate(errors.values()):
        colour = _BASELINE_COLOURS[number] if number < len(_BASELINE_COLOURS) else None
        lines += axes.plot(np.arange(1, len(error) + 1) / MODEL_FPS, error, color=colour)
    highest = max(max(error) for error in list(errors.values())[len(_BASELINE_COLOURS) - 1 :])
    axes.set(xlabel="seconds beyond the last observed row", ylabel=f"mean error, {unit}", ylim=(0, 1.5 * highest + 0.1))
    axes.margins(x=0)
    axes.grid(alpha=0.25)
    axes.legend(lines, errors, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return figure


def _gallery(examples: Table, scored: Scored) -> Figure:
    figure = Figure(figsize=(10, 3.5))
    panels = figure.subplots(1, 3, gridspec_kw={"left": 0.04, "right": 0.99, "bottom": 0.17, "top": 0.91})
    for axes, example in zip(panels, examples, strict=True):
        _draw_example(axes, scored, example["method"], example["number"])
        axes.set_title(f"{example['rank']}: ADE {example['ADE']:.1f}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="lower center", ncols=6, frameon=False)
    return figure


def _draw_example(axes: Axes, scored: Scored, name: str, number: int) -> None:
    cases, row = [(cases, row) for cases in scored.all_cases for row in range(len(cases))][number]
    outcome, seconds = scored.outcomes[name], list(whole_seconds(cases.ltwh.shape[1]).values())
    paths = {
        "observed": (cases.traffic.tracks[cases.index[row]].observed[-_SHOWN_HISTORY_FRAMES:], "#14181f", []),
        "perspective fit": (scored.outcomes[PERSPECTIVE_FIT].ltwh[0, number], "#9298a1", seconds),
        "reference": (cases.ltwh[row], "#1a9850", seconds),
        "reconstructed": (outcome.ltwh[0, number], "#d9480f", seconds),
    }
    for label, (ltwh, colour, marked) in paths.items():
        axes.plot(*feet(ltwh).T, color=colour, label=label, marker="o", markersize=3, markevery=marked)
    if outcome.radius_px is not None:
        centre, radii = feet(outcome.ltwh[0, number, -1]), outcome.radius_px[0, number, -1]
        axes.add_patch(Ellipse(tuple(centre), *(2 * radii), color="#d9480f", alpha=0.15, label="90% region at the end"))
    shown = np.concatenate([feet(ltwh) for ltwh, _, _ in paths.values()])
    (x, y), reach = (shown.min(0) + shown.max(0)) / 2, np.ptp(shown, axis=0).max() * 0.6 + 3
    for left, right, _ in cases.traffic.road.lines if cases.traffic.road else ():
        axes.fill(*np.vstack([left, right[::-1]]).T, facecolor="#e9ecf1", edgecolor="#7d93b8", zorder=0)
    axes.set(xlim=(x - reach * 1.15, x + reach * 1.15), ylim=(y + reach, y - reach), aspect="equal")
