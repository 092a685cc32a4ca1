"""The dataset of the fault tests. It is just large enough that every type of job can be interrupted."""

import io
import random
from functools import cache

import polars as pl
from PIL import Image

from linkage.dataset import SIDES
from tests.utils.files import build_zip

IDENTITY_COUNT = 3000
PAIR_COUNT = 1000
IMAGE_COUNT = 12


def generate_noise_png(seed, width):
    buffer = io.BytesIO()
    Image.frombytes("RGB", (width, width), random.Random(seed).randbytes(3 * width**2)).save(buffer, "PNG")
    return buffer.getvalue()


@cache
def generate_tables():
    """Return the tables by file name.

    The sides share no id, so a row belongs to an erased identity if any of its cells equals that id.
    """
    rng = random.Random(0)
    names = ["".join(rng.choices("aeioubdklmnrst", k=9)) for _ in range(IDENTITY_COUNT)]
    tables = {}
    for side in SIDES:
        ids = [f"{side}{number}" for number in range(IDENTITY_COUNT)]
        edges = {tuple(rng.sample(ids, 2)) for _ in range(8 * IDENTITY_COUNT)}
        tables[f"{side}/identities.csv"] = pl.DataFrame(
            {
                "id": ids,
                "username": [name[: rng.randint(4, 9)] for name in names],
                "image": [f"{id}.png" if index < IMAGE_COUNT else None for index, id in enumerate(ids)],
            }
        )
        tables[f"{side}/edges.csv"] = pl.DataFrame(sorted(edges), ["from", "to"], orient="row")
        tables[f"{side}/posts.csv"] = pl.DataFrame({"author": ids, "text": rng.sample(names, IDENTITY_COUNT)})
    pairs = pl.DataFrame({side: tables[f"{side}/identities.csv"]["id"][:PAIR_COUNT] for side in SIDES})
    tables["truth.csv"] = pairs.with_columns(status=pl.lit("confirmed"))
    tables["splits/first.csv"] = pairs.head(PAIR_COUNT // 5).with_columns(split=pl.lit("train"))
    return tables


@cache
def generate_images():
    """Return the images by file name. The first is large, so that Django streams the upload to a file."""
    names = [f"{side}/images/{side}{number}.png" for side in SIDES for number in range(IMAGE_COUNT)]
    return {name: generate_noise_png(name, 1000 if index == 0 else 16) for index, name in enumerate(names)}


@cache
def build_archive():
    """Return the dataset as the bytes of a zip file."""
    csv_files = {name: table.write_csv() for name, table in generate_tables().items()}
    return build_zip(csv_files | generate_images())
