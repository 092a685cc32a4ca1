"""Find regions of like-mindedness: maximal blocks of users, topics and intervals in the interest tensor.

A set of users is an integer bitset throughout this module.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linkage.analyses.communities.lda import MIN_INTEREST, InterestTensor
from linkage.analyses.communities.parameters import CommunityParameters
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, ignore_progress

# `cells[interval][topic]` is the set of users who meet the condition. Sets of one user are omitted.
Cells = dict[int, dict[int, int]]
# "Differs by under 0.1" is not transitive, so each band is two steps wide and overlaps the next by one.
_BAND_STEP = 0.05
_ALL_USERS = -1


class Region(NamedTuple):
    users: int
    topics: tuple[int, ...]
    intervals: tuple[int, ...]


@dataclass(frozen=True)
class RegionSearchResult:
    regions: list[Region]
    # The user set of every single cell. This list is complete even if the search is truncated.
    cells: list[int]
    is_truncated: bool


def unpack_bitset(bitset: int) -> Array:
    """Return the indices of the set bits of `bitset`, in ascending order."""
    packed = np.frombuffer(bitset.to_bytes(bitset.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def find_regions(
    interests: InterestTensor, parameters: CommunityParameters, progress: ProgressCallback = ignore_progress
) -> RegionSearchResult:
    """Return the maximal regions of `interests` that are found within `parameters.search_steps`.

    There is one subproblem for each band, window and lowest topic. They run smallest first, and each may
    use an equal fraction of the remaining steps.
    """
    bands = _build_bands(interests, parameters.condition)
    subproblems: dict[tuple[int, int, int], list[int]] = defaultdict(list)
    for band, cells in bands.items():
        for interval in sorted(cells):
            for topic in cells[interval]:
                subproblems[band, interval // parameters.window, topic].append(interval)

    # A dictionary serves as an ordered set.
    regions: dict[Region, None] = {}
    remaining_steps = parameters.search_steps
    is_truncated = False
    smallest_first = sorted(subproblems.items(), key=lambda item: len(item[1]))
    for index, ((band, _, topic), intervals) in enumerate(smallest_first):
        progress(index / len(subproblems), "Finding regions")
        max_steps = remaining_steps // (len(subproblems) - index)
        adjacent_bands = [bands[adjacent] for adjacent in (band - 1, band + 1) if adjacent in bands]
        search = _iter_search_steps(bands[band], topic, intervals, parameters.region_topics)
        for step, region in enumerate(search):
            if step >= max_steps:
                is_truncated = True
                break
            remaining_steps -= 1
            if region and not any(_has_larger_region(cells, region, parameters) for cells in adjacent_bands):
                regions[region] = None
    cell_users = [users for cells in bands.values() for topics in cells.values() for users in topics.values()]
    return RegionSearchResult(list(regions), cell_users, is_truncated)


def _build_bands(interests: InterestTensor, condition: str) -> dict[int, Cells]:
    """Return the cells of each band of interest values. The `condition` "threshold" has only band 0."""
    user_sets: dict[tuple[int, int, int], int] = defaultdict(int)
    steps = np.floor((interests.values - MIN_INTEREST) / _BAND_STEP + 1e-4).astype(int)
    columns = (interests.users, interests.topics, interests.intervals, steps)
    for user, topic, interval, step in zip(*(column.tolist() for column in columns), strict=True):
        containing_bands = (0,) if condition == "threshold" else {max(step - 1, 0), step}
        for band in containing_bands:
            user_sets[band, interval, topic] |= 1 << user
    bands: dict[int, Cells] = {}
    for (band, interval, topic), users in sorted(user_sets.items()):
        if users.bit_count() > 1:
            bands.setdefault(band, {}).setdefault(interval, {})[topic] = users
    return bands


def _iter_search_steps(
    cells: Cells, lowest_topic: int, intervals: list[int], max_topics: int
) -> Iterator[Region | None]:
    """Search topic sets breadth first, and yield a maximal region or None for each candidate examined."""
    queue: deque[tuple[tuple[int, ...], dict[int, int]]] = deque()
    queue.append(((lowest_topic,), {interval: cells[interval][lowest_topic] for interval in intervals}))
    while queue:
        topics, users_by_interval = queue.popleft()
        is_extensible = len(topics) < max_topics
        for users in _iter_intersections(list(users_by_interval.values())):
            region_intervals = tuple(
                interval for interval, superset in users_by_interval.items() if superset & users == users
            )
            region = Region(users, topics, region_intervals)
            yield None if is_extensible and _can_add_topic(cells, region) else region
        if not is_extensible:
            continue
        extensions: dict[int, dict[int, int]] = defaultdict(dict)
        for interval, users in users_by_interval.items():
            for topic, topic_users in cells[interval].items():
                if topic > topics[-1] and (users & topic_users).bit_count() > 1:
                    extensions[topic][interval] = users & topic_users
        queue.extend(((*topics, topic), extensions[topic]) for topic in sorted(extensions))


def _iter_intersections(user_sets: list[int]) -> Iterator[int]:
    """Yield every distinct intersection of `user_sets` with at least two users, in breadth-first order."""
    queue = deque(dict.fromkeys(user_sets))
    seen = set(queue)
    while queue:
        users = queue.popleft()
        yield users
        for user_set in user_sets:
            intersection = users & user_set
            if intersection not in seen and intersection.bit_count() > 1:
                seen.add(intersection)
                queue.append(intersection)


def _intersect_cells(cells: Cells, topics: tuple[int, ...], intervals: tuple[int, ...]) -> int:
    """Return the users who are in the cell of each of `topics` in each of `intervals`."""
    users = _ALL_USERS
    for interval in intervals:
        for topic in topics:
            users &= cells.get(interval, {}).get(topic, 0)
    return users


def _can_add_topic(cells: Cells, region: Region) -> bool:
    """Return whether all users of `region` share a further topic in all of its intervals."""
    users, topics, intervals = region
    return any(
        topic_users & users == users
        and topic not in topics
        and _intersect_cells(cells, (topic,), intervals) & users == users
        for topic, topic_users in cells[intervals[0]].items()
    )


def _has_larger_region(cells: Cells, region: Region, parameters: CommunityParameters) -> bool:
    """Return whether `cells`, an overlapping band, has a region that strictly contains `region`."""
    users, topics, intervals = region
    band_users = _intersect_cells(cells, topics, intervals)
    if band_users & users != users:
        return False
    window_start = intervals[0] - intervals[0] % parameters.window
    unused_intervals = set(range(window_start, window_start + parameters.window)) - set(intervals)
    return (
        band_users != users
        or any(_intersect_cells(cells, topics, (interval,)) & users == users for interval in unused_intervals)
        or (len(topics) < parameters.region_topics and _can_add_topic(cells, region))
    )
