"""Read tables of posts and profiles, including those that the APIs of social networks export."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import polars as pl

from linkage.exceptions import quote_value
from linkage.io.tables import schemas
from linkage.io.tables.raw import RawTable
from linkage.io.tables.schemas import match_all, normalize_name
from linkage.io.tables.table import ROW, ParsedTable

# The column of a profile snapshot that holds its time. The leading space prevents a collision.
SNAPSHOT_TIME = " time"

# Columns that complete the text of a post, by their normalized names.
_TEXT_SUPPLEMENTS = {
    "extended_text": ("extendedtweetfulltext", "notetweettext"),
    "full_text": ("fulltext",),
    "title": ("title",),
    "selftext": ("selftext",),
}
_REDDIT_PLACEHOLDERS = ("[deleted]", "[removed]")
_are_clock_times = match_all(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?")


class _TextExtractor(HTMLParser):
    """Collect the text of an HTML fragment, with a line break for each paragraph and <br>."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("p", "br", "li"):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def _extract_text(html: str | None) -> str | None:
    extractor = _TextExtractor()
    extractor.feed(html or "")
    extractor.close()
    return "".join(extractor.parts).replace("\0", "").strip() or None


def _convert_html(table: ParsedTable, column: str) -> ParsedTable:
    return table.with_columns(pl.Series(column, list(map(_extract_text, table.frame[column])), pl.String))


def read_post_table(raw: RawTable) -> ParsedTable:
    """Read posts, joining a text or a time that is spread over several columns."""
    raw = raw.with_defaults(_find_clock_column(raw))
    table = _read_with_author(raw.with_defaults(_find_supplements(raw)))
    if "text" not in table:
        _check_no_unread_text(raw, table)
    elif table.column_names["text"] == "content" and _is_mastodon_content(raw):
        table = _convert_html(table, "text")
    if "html" in table:
        table = _convert_html(table, "html")
    if "extended_tags" in table:
        tags = pl.coalesce(column for column in ("extended_tags", "tags") if column in table)
        table = table.with_columns(tags.alias("tags"))
    text_columns = ("extended_text", "full_text", "text", "selftext", "html")
    texts = [pl.col(column) for column in text_columns if column in table]
    if len(texts) > 1 or "title" in table or table.column_names.get("text") == "selftext":
        body = pl.coalesce(*texts, pl.lit(None, pl.String))
        paragraphs: list[pl.Expr] = [pl.when(~body.is_in(_REDDIT_PLACEHOLDERS)).then(body)]
        if "title" in table:
            paragraphs.insert(0, pl.col("title"))
        text = pl.concat_str(paragraphs, separator="\n\n", ignore_nulls=True)
        table = table.with_columns(text.replace("", None).alias("text"))
    if "date" in table:
        parts = [pl.col(column) for column in ("date", "time", "timezone") if column in table]
        time = pl.concat_str(parts, separator=" ", ignore_nulls=True)
        table = table.with_columns(pl.when(pl.col("date").is_not_null()).then(time).alias("time"))
    return table


def _read_with_author(raw: RawTable) -> ParsedTable:
    """Read the columns of posts. With an empty override of `author`, the file's stem is the author."""
    if raw.matches(schemas.POSTS) or not raw.find_columns(schemas.POSTS):
        return raw.read(schemas.POSTS)
    if raw.overrides.get("author") != "":
        raw.raise_column_error(
            f"no column 'author' among {raw.format_column_names()}. Select it (--column author=NAME) or, if "
            "the file's name is the author's id, state that there is none (--column author=).",
            optional_column="author",
        )
    author = Path(raw.file.removesuffix(".gz")).stem
    return raw.read(replace(schemas.POSTS, required=())).with_columns(pl.lit(author).alias("author"))


def _find_clock_column(raw: RawTable) -> dict[str, str]:
    """Return an override of the time if it would be the column `date`, beside one column of clock times."""
    name = raw.find_name("hour", "clock", "timeofday")
    is_date = normalize_name(raw.find_columns(schemas.POSTS).get("time", "")) == "date"
    if not (name and is_date and (times := raw.get_sample(name)) and _are_clock_times(times)):
        return {}
    return {"time": name}


def _find_supplements(raw: RawTable) -> dict[str, str]:
    """Return the columns that complete the text and the time, unless the user selected the text."""
    columns = raw.find_columns(schemas.POSTS)
    supplements = {} if "text" in raw.overrides else dict(_TEXT_SUPPLEMENTS)
    if supplements and "content" in raw.column_names and _is_mastodon_content(raw):
        # Mastodon fills the field "text" only for a deleted status.
        supplements["html"] = ("content",)
    if "time" in columns and (times := raw.get_sample(columns["time"])) and _are_clock_times(times):
        supplements |= {"date": ("date", "day"), "timezone": ("timezone", "tz", "utcoffset")}
    names = {column: raw.find_name(*aliases) for column, aliases in supplements.items()}
    return {column: name for column, name in names.items() if name and name not in columns.values()}


def _is_mastodon_content(raw: RawTable) -> bool:
    cells = raw.get_sample("content")
    return "account.acct" in raw.column_names or (
        bool(cells) and all(cell.startswith("<p>") for cell in cells)
    )


def _check_no_unread_text(raw: RawTable, table: ParsedTable) -> None:
    """Raise ColumnError if posts have no text, while a column that was not read contains sentences."""
    if "text" in raw.overrides:
        return
    author_prefix = _get_parent_path(table.column_names.get("author", ""))
    profile_names = raw.find_columns(schemas.IDENTITIES).values()
    for name in table.unread:
        cells = raw.get_sample(name)
        is_profile_field = name in profile_names or (author_prefix and name.startswith(author_prefix))
        prose_count = sum(
            bool(re.search(r"[^\W\d]{2}\W*\s+[^\W\d]|[^\x00-\u2e7f]{4}", cell)) for cell in cells
        )
        if 2 * prose_count > len(cells) and not is_profile_field:
            raw.raise_column_error(
                f"no column is named as the posts' text, but {quote_value(name)} contains text. Select the "
                "text column (--column text=NAME), or state that there is none (--column text=).",
                optional_column="text",
            )


def _get_parent_path(name: str) -> str:
    return name[: name.rfind(".") + 1]


def read_profile_table(raw: RawTable, prefix: str = "", *, with_attributes: bool = True) -> ParsedTable:
    """Read profiles from the columns of `raw` under the dotted path `prefix`."""
    schema = replace(schemas.IDENTITIES, prefix=prefix, keep_other_columns=with_attributes and raw.has_header)
    # Mastodon calls the bio "note", and writes it in HTML.
    if {f"{prefix}acct", f"{prefix}note"} <= set(raw.column_names) and "bio" not in raw.overrides:
        return _convert_html(raw.with_defaults({"bio": f"{prefix}note"}).read(schema), "bio")
    return raw.read(schema)


def read_embedded_profiles(raw: RawTable, posts: ParsedTable) -> ParsedTable | None:
    """Return the author's profile in each of `posts`, with the post's time, or None if there are none."""
    if not (author := posts.column_names.get("author")):
        return None
    prefix = _get_parent_path(author)
    if not prefix and raw.find_columns(schemas.IDENTITIES).get("username") not in posts.unread:
        return None
    profile_source = replace(raw, overrides={**raw.overrides, "id": author, "image": ""})
    profiles = read_profile_table(profile_source, prefix, with_attributes=bool(prefix))
    if set(profiles.frame.columns) == {ROW, "id"}:
        return None
    frame = profiles.frame
    if "time" in posts:
        times = posts.frame.select(ROW, pl.col("time").alias(SNAPSHOT_TIME))
        frame = frame.join(times, on=ROW, maintain_order="left")
    return replace(profiles, frame=frame, unread=(), unread_rows=(), skipped_rows={})
