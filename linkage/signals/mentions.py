"""Mask the data that reveals true pairs: mentions of the other network's accounts, and key columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import polars as pl

from linkage.dataset import KEY_DTYPE, PAIRS_SCHEMA, Dataset, Network
from linkage.exceptions import quote_value
from linkage.key_columns import find_key_columns
from linkage.signals.text.normalization import fold_case

# An account that more profiles mention is probably an organisation or a celebrity, not the same user.
MAX_MENTIONING_PROFILES = 3

_ACCOUNT_PATTERN = r"(?P<account>\w(?:[\w.@-]{0,99}\w)?)"
_URL_PREFIX_PATTERN = r"(?<![\w.-])(?:https?://)?(?:www\.|m\.|mobile\.)?"
# The letters of scripts that use spaces. In Chinese or Japanese text, a handle can adjoin other words.
_SPACED_LETTER = r"[^\W\u2e80-\U0010ffff]"
_HANDLE_PREFIX_PATTERN = rf"(?<!{_SPACED_LETTER})(?<![/@])[@\uff20]"
_HANDLE_PATTERN = re.compile(rf"{_HANDLE_PREFIX_PATTERN}(?P<account>\w(?:[\w.-]{{0,99}}\w)?)(?![\w@])")
_UNSPACED_HANDLE_PATTERN = re.compile(
    rf"{_HANDLE_PREFIX_PATTERN}(?P<account>(?:{_SPACED_LETTER}|[.-]){{1,100}}+)(?=\w)(?!{_SPACED_LETTER})"
)
_MATCHES_SCHEMA = pl.Schema(
    {"key": KEY_DTYPE, "start": pl.Int64(), "end": pl.Int64(), "account": pl.String()}
)


class MentionFormat(NamedTuple):
    """One way to write a mention. The group `account` of `pattern` is the mentioned account."""

    pattern: re.Pattern[str]
    # A regular expression that every match contains. polars applies it much faster than Python's `pattern`.
    prefilter: str
    # The column of the other network's identities that the group `account` refers to.
    account_column: str
    label: str


HANDLE_FORMATS = (
    MentionFormat(_HANDLE_PATTERN, r"[@\uff20]", "username", "handle"),
    MentionFormat(_UNSPACED_HANDLE_PATTERN, r"[@\uff20][\w.-]+[\u2e80-\U0010ffff]", "username", "handle"),
)


@dataclass(frozen=True)
class MaskedColumn:
    """A column that was dropped as a key, or from which `count` cells lost a mention."""

    side: str
    table: Literal["identities", "posts"]
    column: str
    kind: Literal["key", "mention"]
    count: int

    def __str__(self) -> str:
        column = f"{quote_value(self.column)} of {self.side}/{self.table}"
        if self.kind == "key":
            return f"masked the key column {column}"
        return f"masked mentions in the column {column}: {self.count:,}"


class MaskedDataset(NamedTuple):
    """A masked copy of a dataset, and the columns in which it differs from the original."""

    dataset: Dataset
    columns: tuple[MaskedColumn, ...]


def find_mentioned_pairs(source: Network, target: Network) -> pl.DataFrame:
    """Return the pairs in which one identity mentions the other, with a `reason` that contains no name."""
    frames = []
    for side, mentioned_side, network, mentioned_network in (
        ("source", "target", source, target),
        ("target", "source", target, source),
    ):
        reason = pl.format(f"The {side}'s profile names the {mentioned_side} by its {{}}.", "label")
        columns = [network.identities[name] for name in ("bio", "location", *network.attributes, "name")]
        pairs = _find_mentions(columns, mentioned_network).rename({"key": side, "mentioned": mentioned_side})
        is_personal = pl.col(side).n_unique().over(mentioned_side) <= MAX_MENTIONING_PROFILES
        frames.append(pairs.filter(is_personal).select(*PAIRS_SCHEMA, reason=reason))
    return pl.concat(frames).unique(list(PAIRS_SCHEMA), keep="first", maintain_order=True)


def mask_leaks(dataset: Dataset) -> MaskedDataset:
    """Drop the key columns, and remove the URLs and @handles that name an account of the other network.

    Every identity is masked in the same way, because masking only the true pairs would reveal them.

    Parameters
    ----------
    dataset : Dataset
        The dataset, which is not modified. Its true pairs determine which attributes are key columns.

    Returns
    -------
    MaskedDataset
        A copy with masked profiles and posts, and the list of the columns that were masked.
    """
    key_columns = find_key_columns(dataset)
    networks = {}
    masked_columns = []
    for side, mentioned_network in (("source", dataset.target), ("target", dataset.source)):
        network = dataset.networks[side]
        masked_columns += [
            MaskedColumn(
                side, "identities", name, "key", len(network) - network.identities[name].null_count()
            )
            for name in key_columns[side]
        ]
        attributes = [name for name in network.attributes if name not in key_columns[side]]
        text_columns: dict[Literal["identities", "posts"], list[str]] = {
            "identities": ["name", "bio", "location", "groups", *attributes],
            "posts": ["text", "tags"],
        }
        tables: dict[str, Any] = {}
        for table, names in text_columns.items():
            columns = {column.name: column for column in getattr(network, table)}
            for column, count in _mask_columns([columns[name] for name in names], mentioned_network):
                columns[column.name] = column
                masked_columns.append(MaskedColumn(side, table, column.name, "mention", count))
            dropped_names = key_columns[side] if table == "identities" else ()
            tables[table] = pl.DataFrame([columns[name] for name in columns if name not in dropped_names])
        networks[side] = replace(network, **tables)
    masked = replace(dataset, source=networks["source"], target=networks["target"])
    return MaskedDataset(masked, tuple(masked_columns))


def with_mentions_masked(dataset: Dataset) -> Dataset:
    """Mask the data that reveals true pairs, as is done by default before a method runs.

    Parameters
    ----------
    dataset : Dataset
        The dataset to mask. It is not modified.

    Returns
    -------
    Dataset
        The dataset without key columns, and without mentions of the other network's accounts.
    """
    return mask_leaks(dataset).dataset


def remove_mentions(
    column: pl.Series, rules: Iterable[tuple[MentionFormat, Callable[[str], bool]]]
) -> pl.Series:
    """Return the text or list `column` without the mentions that `rules` select.

    Each rule is a format, and a predicate that is called once for each account mentioned in that format.
    """
    values = column.explode() if column.dtype == pl.List else column
    frames = []
    for mention_format, is_selected in rules:
        matches = _find_matches(values.alias("cell"), mention_format)
        accounts = pl.Series(list(filter(is_selected, matches["account"].unique())), dtype=pl.String)
        frames.append(matches.filter(pl.col("account").is_in(accounts.implode())))
    mentions = pl.concat(frames)
    if mentions.is_empty():
        return column
    remainder = _remove_spans(column, values, mentions)
    if column.dtype != pl.List:
        return remainder
    return pl.select(pl.when(remainder.list.len() > 0).then(remainder)).to_series()


def _mask_columns(columns: list[pl.Series], mentioned_network: Network) -> Iterator[tuple[pl.Series, int]]:
    """Yield each of `columns` that has mentions, without them, and its number of changed cells."""
    # A list column is searched as its flattened items.
    flat_columns = [column.explode() if column.dtype == pl.List else column for column in columns]
    mentions_by_column = _find_mentions(flat_columns, mentioned_network).partition_by("column", as_dict=True)
    for column, values in zip(columns, flat_columns, strict=True):
        mentions = mentions_by_column.get((column.name,))
        if mentions is not None:
            yield _remove_spans(column, values, mentions), mentions["key"].n_unique()


def _remove_spans(column: pl.Series, values: pl.Series, mentions: pl.DataFrame) -> pl.Series:
    """Return `column` without `mentions`, whose keys are positions in its flattened `values`."""
    texts = dict(zip(mentions["key"], values.gather(mentions["key"]), strict=True))
    # Overwriting with NUL characters preserves the offsets of the other mentions in the same text.
    for key, start, end in mentions.select("key", "start", "end").iter_rows():
        texts[key] = texts[key][:start] + "\0" * (end - start) + texts[key][end:]
    masked_texts = pl.Series([_remove_masked_spans(text) for text in texts.values()], dtype=pl.String)
    masked = values.clone().scatter(list(texts), masked_texts)
    return _regroup_items(masked, column) if column.dtype == pl.List else masked


def _regroup_items(items: pl.Series, lists: pl.Series) -> pl.Series:
    """Return the non-null `items` in the rows of `lists`, from which they were exploded."""
    rows = lists.to_frame("item").with_row_index("row").explode("item").with_columns(item=items)
    regrouped = rows.group_by("row", maintain_order=True).agg(pl.col("item").drop_nulls())["item"]
    return regrouped.zip_with(lists.is_not_null(), lists).alias(lists.name)


def _remove_masked_spans(text: str) -> str | None:
    return re.sub(r" ?\x00+", "", text).strip() or None


def _find_mentions(columns: list[pl.Series], mentioned_network: Network) -> pl.DataFrame:
    """Return each mention's row `key`, `column`, `start`, `end`, format `label` and `mentioned` key."""
    frames = []
    url_formats = build_url_formats(mentioned_network.name, mentioned_network.profile_urls)
    for mention_format in [*url_formats, *HANDLE_FORMATS]:
        matches = pl.concat(
            _find_matches(column.alias("cell"), mention_format).with_columns(column=pl.lit(column.name))
            for column in columns
        )
        accounts = mentioned_network.identities[mention_format.account_column]
        if matches.is_empty():
            # Skips case folding of all usernames.
            accounts = accounts.clear()
        if mention_format.account_column == "username":
            matches = matches.with_columns(fold_case(matches["account"]))
            accounts = fold_case(accounts).str.strip_prefix("@")
        mentioned = (
            accounts.to_frame("account")
            .with_row_index("mentioned")
            .join(matches, on="account", how="semi", maintain_order="left")
            .filter(pl.int_range(pl.len()).over("account") < MAX_MENTIONING_PROFILES)
        )
        mentions = matches.join(mentioned, on="account", maintain_order="left_right")
        frames.append(mentions.with_columns(label=pl.lit(mention_format.label)))
    return pl.concat(frames)


def _find_matches(texts: pl.Series, mention_format: MentionFormat) -> pl.DataFrame:
    keys = texts.str.contains(f"(?i){mention_format.prefilter}").arg_true()
    rows = [
        (key, *match.span(), match["account"])
        for key, text in zip(keys, texts.gather(keys), strict=True)
        for match in mention_format.pattern.finditer(text)
    ]
    return pl.DataFrame(rows, _MATCHES_SCHEMA, orient="row")


def build_url_formats(network_name: str, profile_urls: Sequence[str]) -> Iterator[MentionFormat]:
    """Yield the formats of a network's profile URLs."""
    for url in profile_urls:
        prefix, column, suffix = re.split(r"\{(username|id)\}", re.sub(r"^(https?://)?(www\.)?", "", url))
        suffix = suffix.rstrip("/")
        pattern = f"{_URL_PREFIX_PATTERN}{re.escape(prefix)}@?{_ACCOUNT_PATTERN}{re.escape(suffix)}/?"
        prefilter = pl.escape_regex(max(prefix, suffix, key=len))
        yield MentionFormat(re.compile(pattern, re.IGNORECASE), prefilter, column, "address")
    if not profile_urls and (characters := re.findall(r"\w", network_name)):
        # Without `profile_urls`, match a host that is spelled like the network's name: last.fm/user/NAME.
        host = r"\.?".join(characters) + r"(?:\.[a-z]{2,6}){0,2}/"
        pattern = f"{_URL_PREFIX_PATTERN}{host}(?:(?:users?|people|photos|in|u)/)?@?{_ACCOUNT_PATTERN}/?"
        yield MentionFormat(re.compile(pattern, re.IGNORECASE), host, "username", "address")
