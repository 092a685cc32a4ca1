"""Import and initialise what methods need, so that the processes forked from this one start warm.

This module must run no polars query and no kernel: their thread pools do not survive a fork.
"""

from importlib import import_module
from pkgutil import walk_packages

from numba.core.registry import cpu_target

from linkage import methods, signals
from linkage.utils.memory import tune_gc

import_module("linkage.experiments.processes")
for package in (signals, methods):
    for module in walk_packages(package.__path__, f"{package.__name__}."):
        # ULink alone needs scikit-learn, which would add to the start-up time and memory of every method.
        if ".ulink." not in module.name:
            import_module(module.name)
cpu_target.target_context.refresh()
tune_gc()
