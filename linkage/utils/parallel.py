"""Thread-parallel execution of functions that release the GIL."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from linkage.utils.progress import ProgressCallback, ignore_progress


def map_batches[T](
    function: Callable[[slice], T],
    count: int,
    batch_size: int,
    progress: ProgressCallback = ignore_progress,
    activity: str = "",
) -> Iterator[T]:
    """Yield the result of `function` for each slice of `range(count)`, in order, using all cores.

    If `count` is 0, `function` is called once with an empty slice.
    """
    batches = [slice(start, min(start + batch_size, count)) for start in range(0, max(count, 1), batch_size)]
    if len(batches) == 1:
        yield function(batches[0])
        return
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        for completed_count, result in enumerate(executor.map(function, batches), 1):
            progress(completed_count / len(batches), activity)
            yield result
