"""List the runs of an experiment, and the trials that each requires."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Any

from linkage.dataset import Dataset
from linkage.exceptions import InputError
from linkage.experiments.cache import UnsuitableError
from linkage.experiments.checksums import get_versions, hash_script, hash_values
from linkage.experiments.config import Experiment, Variant
from linkage.experiments.grids import format_parameters
from linkage.experiments.inputs import NO_NOISE, Condition, LoadedDataset
from linkage.experiments.noise import can_add_noise
from linkage.methods.method import Parameters
from linkage.methods.registry import BUILT_IN, METHODS, get_method
from linkage.results.metrics import get_cutoff

_MAX_TOP_K = 1000


@dataclass(frozen=True, eq=False)
class Trial:
    """One execution of a method or a command, for tuning or for the results."""

    run: Run
    # The element of `Variant.candidates` to run with.
    candidate: dict[str, Any]
    is_validation: bool = False

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """All parameters, with the seed and a method's defaults."""
        values = {**self.candidate, "seed": self.run.condition.seed}
        if isinstance(name := self.run.variant.implementation, str):
            parameter_class = get_method(name).parameters
            top_k = max(parameter_class().top_k, min(self.run.max_cutoff, _MAX_TOP_K))
            return asdict(parameter_class.from_mapping({"top_k": top_k, **values}))
        return values

    @property
    def split_name(self) -> str:
        """The name of the split to train on."""
        return self.run.condition.get_split(self.is_validation).name

    @property
    def masks_mentions(self) -> bool:
        """Whether the method's input is masked."""
        return bool(self.parameters.get("mask_mentions", Parameters.mask_mentions))

    @cached_property
    def key(self) -> str:
        """The checksum of everything that the solution depends on."""
        condition = self.run.condition
        return hash_values(
            get_versions(),
            compute_code_checksum(self.run.variant),
            self.parameters,
            self.is_validation,
            self.run.location,
            [
                condition.dataset.checksum,
                condition.split_checksum,
                condition.noise,
                float(condition.noise_level),
            ],
        )

    def build_dataset(self) -> Dataset:
        """Return the input of the method."""
        return self.run.condition.build_dataset(self.is_validation, self.masks_mentions)

    def check_suitability(self) -> None:
        """Raise UnsuitableError if the dataset lacks what the method, the noise or tuning requires."""
        condition = self.run.condition
        dataset = condition.dataset
        if condition.noise != NO_NOISE and not can_add_noise(dataset.data, condition.noise, condition.split):
            raise UnsuitableError(f"The dataset has no {condition.noise.replace('_', ' ')} to add noise to.")
        try:
            training = condition.get_split(self.is_validation).training
            if isinstance(name := self.run.variant.implementation, str):
                method = get_method(name)
                stats = replace(dataset.stats, training_pairs=training.height)
                method.check_requirements(stats, method.parameters(**self.parameters))
        except InputError as error:
            raise UnsuitableError(str(error)) from None

    def __str__(self) -> str:
        return f"{self.run}, validating {self.format_selection()}" if self.is_validation else str(self.run)

    def format_selection(self) -> str:
        """Return the values of the tuned parameters."""
        return format_parameters({name: self.candidate[name] for name in self.run.variant.tuned_names})


@dataclass(frozen=True, eq=False)
class Run:
    """One row of results.csv."""

    condition: Condition
    variant: Variant
    # The largest rank that a metric depends on.
    max_cutoff: int
    # The server and workspace that execute the run, or "" for this machine.
    location: str = ""

    @cached_property
    def initial_trials(self) -> list[Trial]:
        """The tuning trials, or the only trial of a run without tuning."""
        return [
            Trial(self, candidate, bool(self.variant.tuned_names)) for candidate in self.variant.candidates
        ]

    def __str__(self) -> str:
        condition = self.condition
        noise = f", noise {condition.noise}={condition.noise_level:g}" if condition.noise_level else ""
        setting = f"{condition.split_name}, seed {condition.seed}{noise}"
        return f"{self.variant.label} on {condition.dataset.name}, {setting}"


def plan_runs(experiment: Experiment, datasets: Sequence[LoadedDataset], server: str = "") -> list[Run]:
    """Return the runs, with those that share a noisy dataset adjacent. `server` runs the built-in methods."""
    noise_settings: list[tuple[str, float]] = [(NO_NOISE, 0)]
    noise_settings += [(name, level) for name, levels in experiment.noise.items() for level in levels]
    conditions = [
        Condition(dataset, split_name, seed, *noise_setting)
        for dataset in datasets
        for noise_setting in noise_settings
        for seed in experiment.seeds
        for split_name in dataset.split_names[seed]
    ]
    max_cutoff = max(get_cutoff(metric) or 0 for metric in experiment.metrics)
    return [
        Run(condition, variant, max_cutoff, server if variant.is_built_in else "")
        for condition in conditions
        for variant in experiment.variants
    ]


@cache
def compute_code_checksum(variant: Variant) -> str:
    """Return the checksum of the method or command of `variant`. `get_versions` covers built-in code."""
    name = variant.implementation
    if not isinstance(name, str):
        return name.checksum
    plugin_checksum = None if name in BUILT_IN else hash_script(METHODS.get_plugin_paths()[name])
    return hash_values(name, get_method(name).version, plugin_checksum)
