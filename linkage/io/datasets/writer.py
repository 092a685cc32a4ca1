"""Write a dataset in the folder format."""

import hashlib
import shutil
from pathlib import Path, PurePosixPath

import polars as pl

from linkage.dataset import SIDES, Dataset, Network
from linkage.io.datasets.metadata import write_metadata
from linkage.io.formats.registry import DATASET_FORMATS, WRITERS
from linkage.io.options import check_choice

_MAX_NAME_BYTES = 255


def write_dataset(dataset: Dataset, folder: Path | str, form: str | None = None) -> None:
    """Write `dataset` in the folder format.

    Parameters
    ----------
    dataset : Dataset
        The dataset to write.
    folder : Path or str
        The output directory. It is created if necessary.
    form : {"csv", "parquet", "xlsx"}, optional
        The format of the tables. The default is "csv", in which formulas are guarded for spreadsheets.

    Raises
    ------
    InputError
        If `form` is unknown, or a table does not fit in a workbook.
    """
    check_choice(form, (None, *DATASET_FORMATS), "form")
    directory = Path(folder)
    for side, network in dataset.networks.items():
        if len(network):
            _write_network(network, directory / side, form)
    truth = dataset.truth
    splits = dict(dataset.splits)
    if default_split := splits.get("default"):
        roles = default_split.to_roles()
        if roles.join(truth, on=SIDES, how="anti").is_empty():
            truth = truth.join(roles, on=SIDES, how="left", maintain_order="left")
            del splits["default"]
    if truth.height:
        _write_table(dataset.with_ids(truth), directory, "truth", form)
    for name, split in splits.items():
        _write_table(dataset.with_ids(split.to_roles()), directory / "splits", name, form)
    write_metadata(dataset, directory)


def _write_table(frame: pl.DataFrame, directory: Path, stem: str, file_format: str | None) -> None:
    """Write the columns of `frame` that are not empty."""
    columns = [column for column in frame if column.count() or column.name in SIDES]
    write = WRITERS[file_format or "csv"]
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / f"{stem}.{file_format or 'csv'}").open("wb") as file:
        write(pl.DataFrame(columns), file)


def _write_network(network: Network, directory: Path, file_format: str | None) -> None:
    image_names = {name: _sanitize_image_name(name) for name in network.images}
    for name, path in network.images.items():
        destination = directory / "images" / image_names[name]
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, destination)
    image = pl.col("image").replace(image_names)

    def convert_keys(column: str) -> pl.Expr:
        return pl.lit(network.identities["id"]).gather(pl.col(column)).alias(column)

    _write_table(network.identities.with_columns(image), directory, "identities", file_format)
    if network.edges.height:
        edges = network.edges.with_columns(convert_keys("from"), convert_keys("to"))
        _write_table(edges, directory, "edges", file_format)
    if network.posts.height:
        _write_table(
            network.posts.with_columns(convert_keys("author"), image), directory, "posts", file_format
        )
    if network.vectors.height:
        network.vectors.with_columns(convert_keys("author"), image).write_parquet(
            directory / "vectors.parquet"
        )


def _sanitize_image_name(name: str) -> str:
    """Return `name` if it is a path that stays inside images/, or else a name derived from its hash."""
    path = PurePosixPath(name)
    if (
        path.is_absolute()
        or ".." in path.parts
        or path.as_posix() != name
        or len(name.encode()) > _MAX_NAME_BYTES
    ):
        return hashlib.sha256(name.encode()).hexdigest()[:20] + path.suffix[:6]
    return name
