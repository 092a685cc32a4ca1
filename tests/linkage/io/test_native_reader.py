import csv
import gzip
import io
from datetime import UTC, datetime
from random import Random

import polars as pl
import pytest

from linkage import InputError, read_dataset
from linkage.summary import signal_counts

IDENTITIES, EDGES, POSTS = (f"source/{table}.csv" for table in ("identities", "edges", "posts"))


def test_ids_that_look_like_numbers_stay_distinct_text(tiny):
    assert tiny.source.identities["id"].to_list() == ["007", "7", "9007199254740993", "9007199254740992"]
    assert tiny.truth.select("source", "target").rows() == [(0, 1), (1, 0), (2, 2), (3, 3)]


def test_only_an_empty_cell_is_missing(tiny):
    assert tiny.source.identities["username"].to_list() == ["null", "NA", "jo", "李明"]
    assert tiny.target.identities["username"].to_list() == ["nan", "null", "jo", "李明", "None"]
    assert tiny.target.identities["bio"].null_count() == 2


def test_markup_and_formulas_stay_text(tiny):
    assert tiny.source.identities["bio"].to_list()[2:] == ["<script>alert(1)</script>", "=1+1"]


def test_signals_are_counted_by_identity(tiny):
    counts = signal_counts(tiny.target)
    assert (counts["usernames"], counts["bios"], counts["edges"], counts["post texts"]) == (5, 3, 3, 0)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid,username\r\n01,zoë\r\n2,bob\r\n\r\n",
        "id,username\r01,zoë\r2,bob",
        "id\tusername\n01\tzoë\n2\tbob\n".encode("utf-16"),
        "My export;\n;\nUser ID;Screen name\n01;zoë\n;\n2;bob\n",
        "sep=;\nid;username\n01;zoë\n2;bob\n",
        ",id,username\n0,01,zoë\n1,2,bob\n",
        'id, username\n "01", "zoë"\n2 , bob \n',
        "id,username,,\n01,zoë,,\n2,bob\n",
        "# id  username\n01   zoë\n2\tbob\n",
        "```csv\nid,username\n01,zoë\n2,bob\n```\n",
        '{"id": "01", "username": "zo\\u00eb"}\n\n{"username": "bob", "id": 2}\n',
        gzip.compress("id,username\n01,zoë\n2,bob\n".encode()),
    ],
)
def test_identities_are_read_however_they_were_saved(write_dataset_files, content):
    network = read_dataset(write_dataset_files({IDENTITIES: content})).source
    assert network.identities.select("id", "username").rows() == [("01", "zoë"), ("2", "bob")]
    assert network.attributes == []


def test_any_cell_that_a_csv_writer_wrote_is_read_back(write_dataset_files):
    rng = Random(0)
    for _ in range(60):
        cells = ["".join(rng.choices('ab ,;"\n\t\\#', k=rng.randint(0, 6))) for _ in range(8)]
        rows = [(str(index), cells[index], cells[index + 4]) for index in range(4)]
        text = io.StringIO()
        csv.writer(text).writerows([("id", "name", "bio"), *rows])
        identities = read_dataset(write_dataset_files({IDENTITIES: text.getvalue()})).source.identities
        assert identities.select("id", "name", "bio").rows() == [
            tuple(cell.strip() or None for cell in row) for row in rows
        ]


@pytest.mark.parametrize(
    "bios",
    [
        ['6" tall', "plain", '5" tall'],
        ['6" tall', "plain", "plain"],
        ['say "hi"', 'a""b', 'end"'],
    ],
)
@pytest.mark.parametrize("tail", ["", ",x"])
def test_a_quote_inside_a_bare_cell_is_a_character(write_dataset_files, bios, tail):
    text = "id,bio,name\n" + "".join(f"{index},{bio}{tail}\n" for index, bio in enumerate(bios))
    assert read_dataset(write_dataset_files({IDENTITIES: text})).source.identities["bio"].to_list() == bios


@pytest.mark.parametrize("first", ["x^2", "\ufeffa", "#1"])
def test_the_first_id_is_not_taken_for_a_mark_of_the_file(write_dataset_files, first):
    network = read_dataset(write_dataset_files({IDENTITIES: f"id,username\n{first},ann\n2,bob\n"})).source
    assert network.identities["username"].to_list() == ["ann", "bob"]


def test_other_columns_are_kept_as_attributes(write_dataset_files):
    network = read_dataset(write_dataset_files({IDENTITIES: "id,groups,Age,^a.*$\n1,a | b,030,x\n"})).source
    assert network.attributes == ["Age", "^a.*$"]
    assert network.identities.row(0)[-3:] == (["a", "b"], "030", "x")


def test_edges_alone_are_a_dataset(write_dataset_files):
    files = {
        IDENTITIES: None,
        "source/edges.txt": "# crawled\n1 2\n2 3\n",
        "truth.csv": "source,target\n1,a\n2,b\n9,c\n",
    }
    network = read_dataset(write_dataset_files(files)).source
    assert network.identities["id"].to_list() == ["1", "2", "3", "9"]
    assert network.edges.select("from", "to").rows() == [(0, 1), (1, 2)]


def test_whatever_is_left_out_is_noted(write_dataset_files):
    files = {
        EDGES: "from,to\n1,2\n1,2\n2,2\n1,99\n",
        POSTS: "author,mood,image\n1,glad,lost.png\n",
        "truth.csv": "source,target,batch\n1,a,1\n1,a,1\n",
        "source/friends.csv": "from,to\n",
        "source/.DS_Store": "",
    }
    dataset = read_dataset(write_dataset_files(files))
    assert dataset.source.edges.height == dataset.truth.height == 1
    assert set(map(str, dataset.notes)) == {
        "source/edges.csv: repeated edges left out: 1 (line 3)",
        "source/edges.csv: self-loops left out: 1 (line 4)",
        "source/edges.csv: rows with an unknown id left out: 1 (line 5)",
        "source/posts.csv: pictures that are not in images/, and so not shown: 1 (line 2)",
        "source/posts.csv: columns not read: 'mood'",
        "truth.csv: repeated pairs left out: 1 (line 3)",
        "truth.csv: columns not read: 'batch'",
        "source/friends.csv: not read, since the format has no such file",
    }


@pytest.mark.parametrize(
    "time",
    [
        "2020-03-22T14:05:00Z",
        "2020-03-22T22:05:00+08:00",
        "2020-03-22 14:05",
        "2020-03-22 14:05:00 UTC",
        "2020-03-22 16:05:00 +0200",
        "22/03/2020 14:05",
        "3/22/2020 2:05 PM",
        "Sun Mar 22 14:05:00 +0000 2020",
        "1584885900",
        "1584885900000",
    ],
)
def test_a_time_is_read_in_its_common_spellings(write_dataset_files, time):
    posts = read_dataset(write_dataset_files({POSTS: f"author,time\n1,{time}\n2,\n"})).source.posts
    assert posts["time"].to_list() == [datetime(2020, 3, 22, 14, 5, tzinfo=UTC), None]


def test_parquet_keeps_its_integers_times_and_lists(write_dataset_files):
    time = datetime(2020, 3, 22, 14, 5, tzinfo=UTC)
    posts = pl.DataFrame({"author": [1500], "time": [time], "tags": [["a", "b"]]})
    directory = write_dataset_files({})
    posts.with_columns(pl.col("time").dt.convert_time_zone("Asia/Singapore")).write_parquet(
        directory / "source/posts.parquet"
    )
    assert read_dataset(directory).source.posts.rows() == [(3, time, None, ["a", "b"], None)]


def test_an_image_is_never_taken_from_outside_the_images_directory(write_dataset_files):
    files = {IDENTITIES: "id,image\n1,../identities.csv\n2,images/a.png\n", "source/images/a.png": "picture"}
    assert list(read_dataset(write_dataset_files(files)).source.images) == ["images/a.png"]


def test_with_several_splits_one_must_be_named(write_dataset_files):
    split = "source,target,split\n1,a,train\n"
    dataset = read_dataset(write_dataset_files({"splits/one.csv": split, "splits/Two.csv": split}))
    assert dataset.get_split("Two").training.rows() == [(0, 0)]
    with pytest.raises(InputError, match="several splits"):
        dataset.get_split()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (IDENTITIES, "", ": the file is empty"),
        (IDENTITIES, "username,bio\nann,hi\n", ", line 1: no column 'id'"),
        (IDENTITIES, "id,name\n1,ann\n1,bob\n", ": lines 2 and 3 give the id '1' two different"),
        (IDENTITIES, 'id,bio\n1,"two\nlines"\n\n,lost\n', ", line 5: the cell 'id' is empty"),
        (IDENTITIES, "Title\n\nid,bio\n\n\n1,a\n,lost\n", ", line 7: the cell 'id' is empty"),
        (IDENTITIES, "id,bio\n1,tea, cake\n2,fine\n", ", line 2: 3 cells where 2"),
        (IDENTITIES, "id,bio\n1,fine\n2,tea, cake", ", line 3: 3 cells where 2"),
        (IDENTITIES, 'id,bio\n1,fine\n2,"open\n3,lost\n', ", line 3: a quoted cell is not closed"),
        (IDENTITIES, 'id,bio\n1,"open\n2,lost\n3,"again\n', ", line 2: a quoted cell is not closed"),
        (IDENTITIES, 'id,bio\n1,"Hi" she said\n', ", line 2: .*text follows its quote"),
        (IDENTITIES, 'id,bio\n1,"Hi" and "bye"\n', ", line 2: .*text follows its quote"),
        (IDENTITIES, "id,name\n1,ann\n2,zoë\n".encode("cp1252"), ", line 3: this is not UTF-8"),
        (IDENTITIES, "id\n1.23457E+17\n", ", line 2: a spreadsheet seems to have rounded"),
        (IDENTITIES, f"id\n{'x' * 501}\n", ", line 2: the cell 'id' is longer than 500"),
        (IDENTITIES, gzip.compress(b"id\n1\n")[:-4], ": the gzip file is damaged"),
        (IDENTITIES, b"PAR1 cut short", ": the Parquet file is damaged"),
        (IDENTITIES, '{"id": 1}\n{"id": \n', ", line 2: this is not a JSON object"),
        (EDGES, "from,to\n1,2\n1,3\n", ", line 3: the id '3' seems to have lost its leading zeros"),
        (EDGES, "from,to\n1,2.0\n", ", line 2: the id '2.0' seems to have gained a decimal point"),
        (EDGES, 'from,to\n1,2\n1,"1,500"\n', ", line 3: the id '1,500' seems to have gained thousands"),
        (EDGES, "from,to\nann,bob\n", ", line 2: 'ann' is not an id of the source"),
        (EDGES, "giver,taker\n1,2\n", ", line 1: no column 'from'"),
        (EDGES, "from,to,weight\n1,2,heavy\n", ", line 2: the weight 'heavy'"),
        (POSTS, "author,time\n1,01/02/2024\n", ", line 2: .* either number could be the month"),
        (POSTS, "author,time\n1,2024-01-02\n2,yesterday\n", ", line 3: the time 'yesterday' is not a date"),
        (POSTS, "author,time\n1,202403221405\n", ", line 2: the time '202403221405' is not a date"),
        ("source/posts.xlsx", "PK\x03\x04", ": this is not a table but a zip. Save it as one of: .csv"),
        ("source/vectors.csv", "author,vector\n1,1|2\n2,1\n", ", line 3: the vector's length differs"),
        ("source/vectors.csv", "author,vector\n1,1|x\n", ", line 2: .* not a finite number"),
        ("truth.csv", "source,target\na,1\n", ", line 2: source and target look swapped"),
        ("truth.csv", "source,target\n1,a\n2,z\n", ", line 3: 'z' is not an id of the target"),
        ("truth.csv", "source,target,split\n1,a,later\n", ", line 2: the split 'later' is not one of"),
        ("truth.csv", "source,target,split\n1,a,train\n1,a,test\n", ": lines 2 and 3 give one pair two"),
        ("splits/none.csv", "source,target,split\n1,a,train\n", ": the name 'none' means no split"),
        ("dataset.json", '{\n"source": }', ", line 2: this is not JSON"),
        (
            "dataset.json",
            '{"source": {"profile_urls": ["a.example"]}}',
            ": each of the source's profile_urls",
        ),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(write_dataset_files, file, content, message):
    with pytest.raises(InputError, match=f"^{file}{message}"):
        read_dataset(write_dataset_files({file: content}))
