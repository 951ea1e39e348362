"""Joins the fragments of one vehicle across gaps, with one assignment for the whole shot."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from farlane.pipeline.tracking.geometry import mismatch
from farlane.pipeline.tracking.tracklet import Motion, Tracklet
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Floats

_LONGEST_GAP_S = 4.0
_LONGEST_OVERLAP_S = 2.0
_MERGE_BELOW = 0.6
_SUGGEST_BELOW = 1.2
_SLACK_PER_S = 0.3
"""A prediction's error grows with the gap that it crosses."""
_COST_PER_S = 0.08
"""And so does the chance that it meets another vehicle."""
_TRUSTED_AFTER_S = 1.5


def link(tracklets: list[Tracklet], view: View) -> list[Tracklet]:
    """Doubtful links are not made, but noted in `partners`."""
    if not tracklets:
        return []
    earlier, later, cost = _possible_links(tracklets, view)
    count, cheap = len(tracklets), cost < _MERGE_BELOW
    # Each tracklet may also end, at the price of the dearest link.
    rows, columns = np.r_[earlier[cheap], :count], np.r_[later[cheap], count : 2 * count]
    graph = csr_array((np.r_[cost[cheap], np.full(count, _MERGE_BELOW)] + 1, (rows, columns)))
    successor = min_weight_full_bipartite_matching(graph)[1]
    made = successor[earlier] == later
    costs = dict(zip(earlier[made].tolist(), cost[made].tolist(), strict=True))

    whole: dict[int, Tracklet] = {}
    for first in sorted(set(range(count)) - set(later[made].tolist())):
        chain = [first]
        while chain[-1] in costs:
            chain.append(int(successor[chain[-1]]))
        joined = _join([tracklets[index] for index in chain], max(costs.get(index, 0.0) for index in chain))
        whole |= dict.fromkeys(chain, joined)
    loose = ~np.isin(earlier, earlier[made]) & ~np.isin(later, later[made])
    for index in np.flatnonzero(loose)[cost[loose].argsort()]:
        whole[earlier[index]].pair_with(whole[later[index]])
    return list(dict.fromkeys(whole.values()))


def _possible_links(tracklets: list[Tracklet], view: View) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """The index of the earlier and of the later tracklet, and the cost, of each link that is worth suggesting.

    Each is continued across the gap to the other, and the longer one's prediction counts for more.
    """
    ends, starts = ([Motion.leaving(view, one.boxes, forward) for one in tracklets] for forward in (True, False))
    end_s, start_s = (np.array([motion.time_s for motion in motions]) for motions in (ends, starts))
    lifted, rate = np.array([motion.lifted for motion in starts]), np.array([motion.rate for motion in starts])
    trust = np.minimum(end_s - start_s, _TRUSTED_AFTER_S) ** 2 + 1e-3
    by_start = start_s.argsort()
    windows = start_s[by_start].searchsorted(np.add.outer(end_s, (-_LONGEST_OVERLAP_S, _LONGEST_GAP_S)))
    links = []
    for index, (end, (first, last)) in enumerate(zip(ends, windows, strict=True)):
        others = by_start[first:last]
        others = others[(start_s[others] > start_s[index]) & (end_s[others] > end_s[index])]
        gap_s = start_s[others] - end.time_s
        ahead = mismatch(end.at(start_s[others]), View.project(lifted[others]))
        behind = mismatch(View.project(lifted[others] - rate[others] * gap_s[:, None]), end.at(end.time_s))
        error = (ahead * trust[index] + behind * trust[others]) / (trust[index] + trust[others])
        unseen_s = np.maximum(gap_s, 0)
        cost = error / (1 + _SLACK_PER_S * unseen_s) + _COST_PER_S * unseen_s
        near = cost < _SUGGEST_BELOW
        links.append((np.full(near.sum(), index), others[near], cost[near]))
    earlier, later, cost = map(np.concatenate, zip(*links, strict=True))
    return earlier, later, cost


def _join(chain: list[Tracklet], worst_link: float) -> Tracklet:
    """Where two overlap in time, a detected box outranks a followed one, and then the higher score."""
    boxes = Boxes.concat(tracklet.boxes for tracklet in chain)
    boxes = boxes[np.lexsort((-boxes.score, boxes.origin, boxes.frame))]
    votes = sum((tracklet.class_votes for tracklet in chain), Counter[str]())
    boxes = boxes[np.r_[True, np.diff(boxes.frame) > 0]]
    return Tracklet(boxes, votes, any(one.has_specks for one in chain), worst_link)
