"""Load the datasets of an experiment, and build the exact input of each run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from linkage.dataset import NO_SPLIT, PAIRS_SCHEMA, SIDES, Dataset, Split
from linkage.exceptions import InputError
from linkage.experiments.checksums import hash_dataset, hash_frames
from linkage.experiments.config import DatasetEntry, Experiment, prefix_errors
from linkage.experiments.noise import add_noise
from linkage.io.datasets.reader import read_dataset
from linkage.io.formats.zip import unpacked
from linkage.methods.method import DatasetStats
from linkage.methods.runner import compute_dataset_stats
from linkage.results.evaluation_set import EvaluationSet, build_evaluation_set
from linkage.signals.mentions import with_mentions_masked
from linkage.splitting import draw_splits

NO_NOISE = "none"


@dataclass(frozen=True, eq=False)
class LoadedDataset:
    """A dataset in memory, whose splits are those that the experiment uses."""

    name: str
    data: Dataset
    # For each seed, the names of its splits.
    split_names: dict[int, list[str]]

    @cached_property
    def checksum(self) -> str:
        """The checksum of the networks and the true pairs."""
        return hash_dataset(self.data)

    @cached_property
    def stats(self) -> DatasetStats:
        """The counts that determine which methods can run, without the number of training pairs."""
        return compute_dataset_stats(self.data, 0)


@dataclass(frozen=True)
class Condition:
    """What the runs of all methods in one comparison share."""

    dataset: LoadedDataset
    split_name: str
    seed: int
    noise: str = NO_NOISE
    noise_level: float = 0

    @cached_property
    def split(self) -> Split:
        """The split, with any noise in its training pairs."""
        split = self.dataset.data.splits.get(self.split_name) or Split(NO_SPLIT, PAIRS_SCHEMA.to_frame())
        if self.noise != "training_pairs":
            return split
        data = replace(self.dataset.data, splits={split.name: split})
        return add_noise(data, self.noise, self.noise_level, self.seed).splits[split.name]

    @cached_property
    def validation_split(self) -> Split:
        """The split on which parameters are tuned. It has none of the test pairs."""
        return self.split.derive_validation_split()

    @cached_property
    def split_checksum(self) -> str:
        """The checksum of the training, validation and listed test pairs."""
        return hash_frames([self.dataset.data.with_ids(self.split.to_roles()).sort(SIDES)])

    @cached_property
    def training_fraction(self) -> float:
        """The fraction of the split's pairs that are training pairs, before any noise."""
        data = self.dataset.data
        evaluation_set = build_evaluation_set(data.truth, data.get_split(self.split_name))
        training_count = evaluation_set.training.height
        return round(training_count / max(training_count + evaluation_set.test_pairs.height, 1), 4)

    def get_split(self, is_validation: bool) -> Split:
        """Return the split of a tuning trial or of a final run, with no training pair marked `valid`.

        A method's `Task.training` and a command's `train_pairs` are therefore the same pairs.
        """
        split = self.validation_split if is_validation else self.split
        return Split(split.name, split.training.sort(SIDES), split.test_list)

    def build_evaluation_set(self, is_validation: bool, with_suggested: bool) -> EvaluationSet:
        """Return the pairs to score on. Those of a tuning trial do not depend on the ground truth."""
        truth = self.dataset.data.truth
        return build_evaluation_set(
            truth.clear() if is_validation else truth,
            self.get_split(is_validation),
            with_suggested=with_suggested,
        )

    def build_dataset(self, is_validation: bool, mask_mentions: bool) -> Dataset:
        """Return the dataset with its noise, and with the split of the run as its only one."""
        data = self.dataset.data
        if self.noise != NO_NOISE:
            data = _build_noisy_dataset(self.dataset, self.noise, self.noise_level, self.seed, mask_mentions)
        split = self.get_split(is_validation)
        splits = {} if split.name == NO_SPLIT else {split.name: split}
        return replace(data, splits=splits)


@lru_cache(maxsize=2)
def _build_noisy_dataset(
    dataset: LoadedDataset, noise: str, level: float, seed: int, is_masked: bool
) -> Dataset:
    # Masking precedes the noise, which would hide key columns and mentions from their detection.
    data = with_mentions_masked(dataset.data) if is_masked else dataset.data
    return add_noise(replace(data, splits={}), noise, level, seed)


@contextmanager
def open_datasets(experiment: Experiment) -> Iterator[list[LoadedDataset]]:
    """Read each dataset once. A zip stays extracted within the block, so that its images can be read."""
    with ExitStack() as stack:
        datasets = []
        for index, entry in enumerate(experiment.datasets):
            with prefix_errors(f"datasets[{index}] ({entry.name})"):
                data = read_dataset(stack.enter_context(unpacked(entry.path)), **entry.read_options)
                datasets.append(_select_splits(experiment, entry, data))
        yield datasets


def _select_splits(experiment: Experiment, entry: DatasetEntry, data: Dataset) -> LoadedDataset:
    truth = data.get_known_truth()
    splits_by_seed: dict[int, list[Split]] = {}
    for seed in experiment.seeds:
        if experiment.train_fractions:
            with prefix_errors("train_fractions"):
                generated = draw_splits(truth, experiment.train_fractions, seed=seed)
            splits_by_seed[seed] = [split for split, _ in generated]
        elif name := entry.split or ("default" if "default" in data.splits else None):
            splits_by_seed[seed] = list(filter(None, [data.get_split(name)]))
        else:
            splits_by_seed[seed] = list(data.splits.values())
    splits = {split.name: split for seed_splits in splits_by_seed.values() for split in seed_splits}
    with_suggested = experiment.evaluation.with_suggested
    for split in splits.values() or [None]:
        if build_evaluation_set(truth, split, with_suggested=with_suggested).test_pairs.is_empty():
            raise InputError(f"the split {split.name if split else NO_SPLIT} has no test pairs to score on.")
    names = {seed: [split.name for split in group] or [NO_SPLIT] for seed, group in splits_by_seed.items()}
    return LoadedDataset(entry.name, replace(data, truth=truth, splits=splits), names)
