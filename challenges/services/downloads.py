"""The data that participants download. It depends on the training pairs and test sources, not on targets."""

from dataclasses import replace
from typing import IO

import polars as pl

import linkage
from accounts.models import Researcher
from accounts.services import audit
from challenges.labels import IS_TEST_PAIR, read_labels
from challenges.models import Challenge
from challenges.pseudonyms import compute_pseudonyms, pseudonymize_network
from challenges.selectors import is_organizer
from challenges.services.challenges import check_state
from datasets.services.exports import open_temp_file
from datasets.services.loading import load_dataset
from datasets.temp_files import create_locked_directory
from linkage.dataset import CONFIRMED, SIDES, TRUTH_SCHEMA, conform_to_schema
from linkage.io.archives import write_reproducible_zip
from linkage.signals.mentions import with_mentions_masked

TEST_SOURCES_FILE = "test_sources.csv"


def export_challenge(researcher: Researcher, challenge: Challenge, file_format: str) -> IO[bytes]:
    """Return a zip of the masked networks and training pairs in `file_format`, and of the test sources."""
    if not is_organizer(researcher, challenge):
        check_state(challenge, Challenge.State.OPEN, Challenge.State.CLOSED)
    labels = read_labels(challenge)
    test_sources = compute_pseudonyms(challenge.secret, "source", labels.filter(IS_TEST_PAIR)["source"])
    content = _build_dataset(challenge, labels.filter(~IS_TEST_PAIR))
    file = open_temp_file()
    with create_locked_directory() as directory:
        linkage.write_dataset(content, directory, file_format)
        (directory / TEST_SOURCES_FILE).write_text(
            test_sources.unique().sort().to_frame("source").write_csv()
        )
        write_reproducible_zip(directory, file)
    audit.record_event(challenge.dataset.workspace_id, researcher, "challenge.downloaded", challenge)
    file.seek(0)
    return file


def _build_dataset(challenge: Challenge, training: pl.DataFrame) -> linkage.Dataset:
    """Return the masked and pseudonymized networks, with the `training` labels as the entire truth."""
    original, key_mapping = load_dataset(challenge.dataset)
    source, target = (
        _drop_attributes(original.networks[side], challenge.key_columns[side]) for side in SIDES
    )
    # This dataset has no truth, so the masking cannot depend on a test pair. It needs the original ids.
    masked = with_mentions_masked(linkage.Dataset(source, target))
    roles = key_mapping.to_positions(training.rename({"part": "split"}))
    networks = {}
    for side, network in masked.networks.items():
        ids = compute_pseudonyms(challenge.secret, side, key_mapping.by_side[side])
        networks[side] = pseudonymize_network(network, ids, challenge.secret, side)
        roles = roles.with_columns(ids.arg_sort().arg_sort().gather(roles[side]).alias(side))
    roles = roles.sort(SIDES)
    truth = conform_to_schema(roles.with_columns(status=pl.lit(CONFIRMED)), TRUTH_SCHEMA)
    splits = {"default": linkage.Split.from_roles("default", roles)} if roles.height else {}
    return linkage.Dataset(networks["source"], networks["target"], truth, splits, original.synthetic)


def _drop_attributes(network: linkage.Network, names: list[str]) -> linkage.Network:
    # `DataFrame.drop` would interpret a name such as ^a.*$ as a pattern.
    columns = [column for column in network.identities if column.name not in names]
    return replace(network, identities=pl.DataFrame(columns))
