"""Assemble and write a synthetic dataset."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.random import Generator

from linkage.dataset import (
    POSTS_SCHEMA,
    PROFILE_SCHEMA,
    SIDES,
    VECTORS_SCHEMA,
    Dataset,
    Network,
    conform_to_schema,
)
from linkage.exceptions import InputError
from linkage.io.datasets.writer import write_dataset
from linkage.synthetic.content import generate_posts, generate_preferences, generate_profiles
from linkage.synthetic.graph import generate_friendships, sample_edges
from linkage.synthetic.ground_truth import (
    CONTENT_ONLY,
    NAME_ONLY,
    NETWORK_ONLY,
    Alignment,
    generate_alignment,
    generate_split,
)
from linkage.synthetic.images import draw_avatar, draw_landscape
from linkage.synthetic.names import generate_account_names, generate_names
from linkage.synthetic.sampling import sample_expression
from linkage.synthetic.vocabulary import TOPICS
from linkage.utils.progress import ProgressCallback, ignore_progress

MIN_IDENTITIES = 10
MAX_IDENTITIES = 2_000_000
# Rendering is the only step that is not vectorised, so only this many identities per side have images.
MAX_IDENTITIES_WITH_IMAGES = 2000

# The name and the profile URL template of each network.
_SITES = {
    "source": ("Chirrup", "https://chirrup.example/{username}"),
    "target": ("Lanternly", "https://lanternly.example/people/{username}"),
}
_OPPOSITE_SIDES = {"source": "target", "target": "source"}


def generate(
    folder: Path, identities: int = 1000, seed: int = 0, progress: ProgressCallback = ignore_progress
) -> None:
    """Write a synthetic dataset that has every signal, ground truth and a split.

    Parameters
    ----------
    folder : Path
        The output directory.
    identities : int
        The number of identities in each network, in [10, 2000000].
    seed : int
        A non-negative random seed. Equal arguments produce identical files.
    progress : callable, optional
        Called with the completed fraction and the current activity.

    Raises
    ------
    InputError
        If `identities` or `seed` is out of range.
    """
    if not MIN_IDENTITIES <= identities <= MAX_IDENTITIES:
        raise InputError(f"identities must be in [{MIN_IDENTITIES}, {MAX_IDENTITIES}], got {identities}.")
    if seed < 0:
        raise InputError(f"seed must be non-negative, got {seed}.")
    rng = np.random.default_rng(seed)
    progress(0, "Generating identities")
    alignment = generate_alignment(rng, identities)
    persona_count = 2 * identities
    names = generate_names(rng, persona_count)
    preferences = generate_preferences(rng, persona_count)
    face_seeds = rng.integers(2**62, size=persona_count)
    graph_personas = np.union1d(*(alignment.get_personas(side, NETWORK_ONLY) for side in SIDES))
    friendships = generate_friendships(rng, graph_personas, preferences)
    accounts = {
        side: generate_account_names(rng, names[alignment.get_personas(side, NAME_ONLY)]) for side in SIDES
    }

    with TemporaryDirectory(prefix="linky-") as image_directory:
        networks = {}
        for index, side in enumerate(SIDES):
            progress(0.2 + 0.35 * index, f"Generating the {side} network")
            side_preferences = preferences.select_rows(alignment.get_personas(side, CONTENT_ONLY))
            profiles = accounts[side].hstack(generate_profiles(rng, side_preferences))
            profiles = profiles.with_columns(
                id=_generate_ids(rng, identities), bio=_append_mentions(rng, alignment, side, accounts)
            )
            has_images = pl.Series(alignment.slots[side] < MAX_IDENTITIES_WITH_IMAGES)
            profiles, posts = _assign_image_names(profiles, generate_posts(rng, side_preferences), has_images)
            name, profile_url = _SITES[side]
            network = Network(
                name,
                conform_to_schema(profiles, PROFILE_SCHEMA),
                sample_edges(rng, friendships, alignment.get_personas(side, NETWORK_ONLY)),
                conform_to_schema(posts, POSTS_SCHEMA),
                conform_to_schema(posts.drop_nulls("vector"), VECTORS_SCHEMA),
                profile_urls=(profile_url,),
            )
            avatars = profiles.with_columns(
                face_seed=face_seeds[alignment.get_personas(side)],
                variant_seed=rng.integers(2**62, size=identities),
            )
            images = _render_images(avatars, posts, Path(image_directory, side))
            networks[side] = replace(network, images=images)

        progress(0.9, "Writing the dataset")
        truth = alignment.build_truth()
        splits = {"default": generate_split(rng, truth)}
        write_dataset(Dataset(networks["source"], networks["target"], truth, splits, synthetic=True), folder)


def _generate_ids(rng: Generator, count: int) -> pl.Series:
    """Return `count` ids that increase with the key. Keys are independent of slots, so ids leak no pairs."""
    return pl.Series(100_000 + rng.integers(1, 200, count).cumsum()).cast(pl.String)


def _append_mentions(
    rng: Generator, alignment: Alignment, side: str, accounts: dict[str, pl.DataFrame]
) -> pl.Expr:
    """Return the `bio` column of `side`, mentioning the counterpart account where `alignment` has one."""
    opposite_side = _OPPOSITE_SIDES[side]
    slots = alignment.slots[side]
    username = pl.lit(accounts[opposite_side]["username"].gather(alignment.get_keys(opposite_side)[slots]))
    site, profile_url = _SITES[opposite_side]
    templates = [
        pl.format(f"Also at {profile_url.format(username='{}')}", username),
        pl.format(f"@{{}} on {site}", username),
    ]
    mention = sample_expression(rng, templates, len(slots))
    extended_bio = pl.concat_str("bio", mention, separator=" ", ignore_nulls=True)
    return pl.when(pl.Series(alignment.mentioning_sides[slots] == side)).then(extended_bio).otherwise("bio")


def _assign_image_names(
    profiles: pl.DataFrame, posts: pl.DataFrame, has_images: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Add an `image` file name to `profiles` and `posts`, for the identities that `has_images` selects."""
    is_rendered = has_images.gather(posts["author"]) & posts["vector"].is_not_null()
    return (
        profiles.with_columns(image=pl.when(has_images).then(pl.format("avatar-{}.png", "id"))),
        posts.with_columns(image=pl.when(is_rendered).then(pl.format("post-{}.jpg", is_rendered.cum_sum()))),
    )


def _render_images(avatars: pl.DataFrame, posts: pl.DataFrame, directory: Path) -> dict[str, Path]:
    """Write the images of `avatars` and `posts` to a new `directory`, and return their paths by name."""
    directory.mkdir()
    avatar_rows = avatars.select("image", "face_seed", "variant_seed").drop_nulls()
    for name, face_seed, variant_seed in avatar_rows.iter_rows():
        draw_avatar(face_seed, variant_seed).save(directory / name, compress_level=3)
    for name, topic, vector in posts.select("image", "topic", "vector").drop_nulls().iter_rows():
        draw_landscape(topic / len(TOPICS), vector).save(directory / name, quality=88)
    return {path.name: path for path in directory.iterdir()}
