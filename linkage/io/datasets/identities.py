"""Build a network's identities from its list, from the profiles in a crawl, or from its other tables."""

import polars as pl

from linkage.dataset import PROFILE_SCHEMA, conform_to_schema
from linkage.exceptions import quote_value
from linkage.io.datasets.parsed import ID_COLUMNS, ParsedNetwork
from linkage.io.datasets.posts import SNAPSHOT_TIME
from linkage.io.ids import EXPORT_AS_TEXT_HINT, check_not_rounded
from linkage.io.options import Corrections
from linkage.io.report import ReportBuilder, summarize_file_names
from linkage.io.tables.converters import parse_lists, parse_times
from linkage.io.tables.table import ROW, ParsedTable

# What programs write in place of a missing id.
MISSING_VALUE = r"(?i)^(n/?a|#n/a|<na>|nan|null|none|\\n|-|\?|-1)$"
_DELETED_AUTHOR = "[deleted]"
_UNKNOWN_AUTHOR = "-1"
_MIN_INTEGER_FRACTION = 0.75


def build_identities(network: ParsedNetwork, corrections: Corrections, report: ReportBuilder) -> pl.DataFrame:
    """Return the profile columns and the attributes of each identity of `network`."""
    lists = network.tables.get("identities", [])
    if len(lists) == 1 and not network.snapshots:
        frame = _deduplicate_list(lists[0], report)
    else:
        for part, tables in network.tables.items():
            for table in tables:
                for column in ID_COLUMNS[part]:
                    _check_unlisted_ids(table, column, report)
        frame = network.collect_values("id").to_frame("id")
        if profiles := [*network.snapshots, *lists]:
            frame = frame.join(
                _merge_profiles(profiles, corrections, report), "id", "left", maintain_order="left"
            )
    if "groups" in frame.columns:
        frame = frame.with_columns(parse_lists(frame["groups"]))
    attributes = [column for column in frame if column.name not in PROFILE_SCHEMA]
    return conform_to_schema(frame, PROFILE_SCHEMA).hstack(attributes)


def _check_unlisted_ids(table: ParsedTable, column: str, report: ReportBuilder) -> None:
    """Check ids that no list confirms, where a corrupt cell would silently become an identity."""
    cells = table.frame[column]
    is_integer = cells.str.contains(r"^\d+$")
    if is_integer.all():
        return
    check_not_rounded(table, column)
    problems = {
        r"^\d+[.,]0+$": f"seems to have gained a decimal point. {EXPORT_AS_TEXT_HINT}",
        r"^\d+(, ?\d+)+$|^\[.*,.*\]$": "looks like a list. Write one row for each id.",
        r"^[(\[]\d+$": "is part of a printed list. Remove the brackets.",
        r"^[#%] |^//( |$)": "looks like a comment. Remove the line.",
        r"^\d+\s+\d+$": "looks like two ids. Use one separator throughout the file.",
    }
    if is_integer.any() and (is_integer | cells.str.contains(MISSING_VALUE)).all():
        problems[MISSING_VALUE] = "marks a missing value among numeric ids. Remove the row."
    for pattern, problem in problems.items():
        if row := table.find_row(cells.str.contains(pattern)):
            table.raise_row_error(row, f"the id {quote_value(row[column])} {problem}")
    if is_integer.sum() >= _MIN_INTEGER_FRACTION * len(cells):
        report.note_rows(table, ~is_integer, "ids that are not integers, unlike the rest")


def _deduplicate_list(table: ParsedTable, report: ReportBuilder) -> pl.DataFrame:
    check_not_rounded(table, "id")
    if table.frame["id"].n_unique() < table.frame.height:
        table = report.drop_rows(table, ~pl.struct(pl.exclude(ROW)).is_first_distinct(), "repeated rows")
        table.check_unique(
            ["id"], lambda row: f"give the id {quote_value(row['id'])} two different profiles."
        )
    return table.frame.drop(ROW)


def _merge_profiles(
    tables: list[ParsedTable], corrections: Corrections, report: ReportBuilder
) -> pl.DataFrame:
    """Return one profile for each id in `tables`, with the latest value of each field."""
    frames = []
    for table in tables:
        check_not_rounded(table, "id")
        if SNAPSHOT_TIME in table:
            times = ParsedTable(
                table.file, table.frame.select(ROW, time=SNAPSHOT_TIME), table.get_line_number
            )
            table = table.with_columns(parse_times(times, "time", corrections.dates).alias(SNAPSHOT_TIME))
        frames.append(table.frame.drop(ROW))
    snapshots = pl.concat(frames, how="diagonal")
    if SNAPSHOT_TIME in snapshots.columns:
        snapshots = snapshots.sort(SNAPSHOT_TIME, nulls_last=True, maintain_order=True).drop(SNAPSHOT_TIME)
    profiles = snapshots.group_by("id", maintain_order=True).agg(pl.all().drop_nulls().last())
    if duplicate_count := snapshots.height - profiles.height:
        files = summarize_file_names([table.file for table in tables])
        report.add_note(
            files, f"repeated profiles merged, keeping each field's latest value: {duplicate_count:,}"
        )
    return profiles


def drop_anonymous_posts(network: ParsedNetwork, report: ReportBuilder) -> None:
    """Drop the posts of placeholder authors, who would otherwise become the most prolific identities."""
    author = pl.col("author")
    tables = network.tables.get("posts", [])
    for index, table in enumerate(tables):
        table = report.drop_rows(table, author == _DELETED_AUTHOR, f"posts whose author is {_DELETED_AUTHOR}")
        if table.frame["author"].str.contains(rf"^(\d+|{_UNKNOWN_AUTHOR})$").all():
            table = report.drop_rows(
                table, author == _UNKNOWN_AUTHOR, f"posts whose author is unknown ({_UNKNOWN_AUTHOR})"
            )
        tables[index] = table
    is_placeholder = pl.col("id").is_in([_DELETED_AUTHOR, _UNKNOWN_AUTHOR])
    network.snapshots = [table.filter_rows(~is_placeholder) for table in network.snapshots]
