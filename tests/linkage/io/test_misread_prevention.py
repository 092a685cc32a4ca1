"""Files that resemble a supported table, but mean something else, are read correctly or rejected."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from linkage import InputError, read_dataset, read_solution, write_dataset
from tests.linkage.io.utils import get_edges, get_pairs

NETWORKS = {"left.edges": "1 2\n1 3\n2 3\n3 4\n", "right.edges": "11 12\n11 13\n12 13\n13 14\n"}


def format_json_lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_multiline_text_does_not_depend_on_line_ends(write_files, line_end):
    files = {
        "source/identities.csv": f'id,bio{line_end}1,"a\r\nb\rc{line_end}d"{line_end}',
        "source/posts.csv": f'author,text{line_end}1,"a\r\nb\rc{line_end}d"{line_end}',
    }
    network = read_dataset(write_files(files)).source
    assert network.identities["bio"].item() == network.posts["text"].item() == "a\nb\nc\nd"


def test_an_export_preserves_carriage_returns_in_text(read_file, tmp_path):
    dataset = read_file("posts.jsonl", json.dumps({"author": "ann", "text": "a\r\nb"}))
    write_dataset(dataset, tmp_path / "export")
    assert read_dataset(tmp_path / "export").source.posts["text"].item() == "a\r\nb"


@pytest.mark.parametrize(
    "name", ["negative/pairs.csv", "neg/test.txt", "decoys.txt", "nonanchors.txt", "wrong_matches.txt"]
)
def test_a_file_of_non_matches_is_not_truth(write_files, name):
    dataset = read_dataset(write_files(NETWORKS | {"train.txt": "1 11\n", name: "2 13\n3 12\n"}))
    assert get_pairs(dataset) == [("1", "11")]


@pytest.mark.parametrize("labels", [("same", "different"), ("positive", "negative")])
def test_label_words_select_the_matches(write_files, labels):
    text = "source,target,label\n1,11,{}\n2,13,{}\n".format(*labels)
    assert get_pairs(read_dataset(write_files(NETWORKS | {"truth.csv": text}))) == [("1", "11")]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("verdict", "different", "different"),
        ("certainty", "98%", "2%"),
        ("match_score", "98", "2"),
        ("verified", "x", ""),
        ("status,is_correct", "confirmed,1", "confirmed,0"),
        ("note", "match", "non-match"),
    ],
)
def test_a_possible_label_is_not_ignored(write_files, header, first, second):
    text = f"source,target,{header}\n1,11,{first}\n2,13,{second}\n"
    with pytest.raises(InputError, match="could mark which pairs are matches"):
        read_dataset(write_files(NETWORKS | {"truth.csv": text}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 1082040961\n1 3 1082155839\n", "Unix times or weights"),
        ("source,target,label\n1,2,1\n1,3,0\n", "absent or negative edges"),
        ("source,target,dir\n1,2,in\n1,3,out\n", "direction must be"),
        ("user_id,friend_id,type\n1,2,follower\n1,3,following\n", "direction must be"),
        ("10 9\n" + "".join(f"{node} {node + 1}\n" for node in range(9)), "numbers of nodes and edges"),
        ("1\t2,3\n2\t1,3\n3\t1\n", "looks like a list"),
        ("(1, 2)\n(1, 3)\n", "printed list"),
        ("1 2\n// second\n1 3\n", "looks like a comment"),
        ("from,to\na,b\nsource,target\na,c\n", "line 3: .* second header"),
    ],
)
def test_implausible_edges_are_rejected(read_file, text, message):
    with pytest.raises(InputError, match=message):
        read_file("edges.txt", text)


@pytest.mark.parametrize(("column", "weight"), [("", None), ("3", 1082040961)])
def test_an_override_resolves_a_column_of_times(read_file, column, weight):
    dataset = read_file("edges.txt", "1 2 1082040961\n", columns={"weight": column})
    assert dataset.source.edges["weight"].item() == weight


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("edges.csv", "source,target,bidirectional\na,b,true\n"),
        ("edges.csv", "\ufefffrom,to\na,b\n\ufefffrom,to\nb,a\n"),
        ("graph.txt", "# Undirected graph: a.txt\n# FromNodeId\tToNodeId\na\tb\n"),
        ("graph.adjlist", "a: b\nb: a\n"),
        (
            "graph.json",
            '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": "a", "target": "b"}]}',
        ),
    ],
)
def test_edge_variants_give_the_same_network(read_file, name, text):
    network = read_file(name, text).source
    assert network.identities["id"].to_list() == ["a", "b"]
    assert get_edges(network) == [("a", "b"), ("b", "a")]


@pytest.mark.parametrize(
    ("records", "texts"),
    [
        ([{"author": "u", "title": "T", "selftext": "S"}, {"author": "u", "body": "B"}], ["T\n\nS", "B"]),
        ([{"id": "a", "author": "u", "title": "A link", "created_utc": 1600000000}], ["A link"]),
        (
            [
                {"content": "<p>a</p>", "text": "a", "account": {"id": "5", "acct": "u"}},
                {"content": "<p>b</p>", "text": None, "account": {"id": "5", "acct": "u"}},
            ],
            ["a", "b"],
        ),
    ],
)
def test_every_post_retains_its_text(read_file, records, texts):
    assert read_file("dump.jsonl", format_json_lines(*records)).source.posts["text"].to_list() == texts


def test_the_hashtags_of_an_extended_tweet_are_read(read_file):
    extended = {"full_text": "a #late", "entities": {"hashtags": [{"text": "late"}]}}
    text = json.dumps({"text": "a", "extended_tweet": extended, "user": {"id": 5}})
    assert read_file("tweets.jsonl", text).source.posts["tags"].to_list() == [["late"]]


def test_an_hour_column_and_an_unquoted_list_are_read(read_file):
    text = 'author,date,hour,tweet_text,hashtags\nann,2020-01-01,10:05,hi,"[tea, milk]"\n'
    posts = read_file("posts.csv", text).source.posts
    assert posts["time", "text", "tags"].row(0) == (
        datetime(2020, 1, 1, 10, 5, tzinfo=UTC),
        "hi",
        ["tea", "milk"],
    )


def test_a_matrix_named_as_distances_needs_a_direction(write_files, tmp_path):
    dataset = read_dataset(write_files(NETWORKS))
    path = tmp_path / "distances.npy"
    np.save(path, np.eye(4) + 0.5)
    options = {"order": "dataset", "rows": "source"}
    with pytest.raises(InputError, match="suggests distances"):
        read_solution(path, dataset, **options)
    assert read_solution(path, dataset, lower_is_better=True, **options).measure == "distance"
    assert read_solution(path, dataset, cells="scores", **options).measure == "score"


def test_duplicate_matrix_market_entries_are_rejected_in_a_solution(write_files, tmp_path):
    dataset = read_dataset(write_files(NETWORKS))
    path = tmp_path / "scores.mtx"
    template = "%%MatrixMarket matrix coordinate real general\n4 4 3\n2 2 0.4\n1 1 0.5\n2 {} 0.4\n"
    path.write_text(template.format(3))
    assert read_solution(path, dataset, order="dataset", rows="source").rankings.height == 3
    path.write_text(template.format(2))
    with pytest.raises(InputError, match="'2' and '12' has duplicate entries"):
        read_solution(path, dataset, order="dataset", rows="source")


@pytest.mark.parametrize(
    ("target_edges", "truth"),
    [(NETWORKS["right.edges"], "1,11\n2,12\n3,0\n"), (NETWORKS["left.edges"], "1,2\n2,1\n3,0\n")],
)
def test_a_zero_outside_the_id_range_is_rejected(write_files, target_edges, truth):
    files = {
        "source/edges.csv": NETWORKS["left.edges"],
        "target/edges.csv": target_edges,
        "truth.csv": f"source,target\n{truth}",
    }
    with pytest.raises(InputError, match=r"line 4: '0' .* no match"):
        read_dataset(write_files(files))


@pytest.mark.parametrize(
    ("source_edges", "source"), [("0 1\n0 2\n", "0"), ("1 2\n1 3\n", "0"), ("0 1\n2 7\n", "7")]
)
def test_an_isolated_node_zero_is_an_identity(write_files, source_edges, source):
    files = {
        "source/edges.csv": source_edges,
        "target/edges.csv": "1 2\n1 3\n",
        "truth.csv": f"source,target\n1,1\n2,2\n{source},0\n",
    }
    assert (source, "0") in get_pairs(read_dataset(write_files(files)))


@pytest.mark.parametrize(
    ("text", "message", "edge_count"),
    [
        ("0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix", 2),
        ("4 3\n1 2\n1 3\n1 4\n", "numbers of nodes and edges", 4),
    ],
)
def test_a_small_ambiguous_edge_list_needs_selected_columns(read_file, text, message, edge_count):
    with pytest.raises(InputError, match=f"{message}.*--column from=1 --column to=2"):
        read_file("edges.txt", text)
    assert read_file("edges.txt", text, columns={"from": "1", "to": "2"}).source.edges.height == edge_count


def format_node_link(ids, source, target, **fields):
    nodes = [{"id": node, "group": "a"} for node in ids]
    links = [{"source": source, "target": target}]
    return json.dumps({"directed": True, **fields, "nodes": nodes, "links": links})


def test_integer_links_that_fit_string_ids_and_indices_are_rejected(read_file):
    with pytest.raises(InputError, match="ids or to list indices"):
        read_file("graph.json", format_node_link("123", 1, 2))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_node_link("123", "1", "2"), ("1", "2")),
        (format_node_link("123", 1, 3), ("1", "3")),
        (format_node_link("123", 0, 1), ("1", "2")),
        (format_node_link("012", 1, 2), ("1", "2")),
        (format_node_link("123", 1, 2, multigraph=False), ("2", "3")),
    ],
)
def test_unambiguous_links_beside_string_ids_are_read(read_file, text, expected):
    network = read_file("graph.json", text).source
    assert (len(network), get_edges(network)) == (3, [expected])


@pytest.mark.parametrize("name", ["posted_at", "publishedAt", "post_time", "post_date"])
def test_synonyms_of_the_post_time_are_read(read_file, name):
    posts = read_file("posts.csv", f"author,{name},text\nann,2020-01-01 10:05,hi\n").source.posts
    assert posts["time"].item() == datetime(2020, 1, 1, 10, 5, tzinfo=UTC)


@pytest.mark.parametrize("directory", ["source/posts", "timelines"])
def test_an_empty_author_override_selects_the_file_name(write_files, directory):
    files = {
        f"{directory}/ann.lee.csv": "id,created_at,text\n1,2020-01-01,a\n\n2,2020-01-02,b\n",
        f"{directory}/bob.csv": "id,created_at,text\n3,2020-01-03,c\n",
    }
    if directory == "source/posts":
        files["source/identities.csv"] = "id\nann.lee\nbob\n"
    root = write_files(files)
    with pytest.raises(InputError, match=r"file's name .*\(--column author=\)"):
        read_dataset(root)
    network = read_dataset(root, columns={"author": ""}).source
    assert network.identities["id"].to_list() == ["ann.lee", "bob"]
    assert network.posts["author", "text"].rows() == [(0, "a"), (0, "b"), (1, "c")]


@pytest.mark.parametrize(("column", "pair_count"), [("label", 2), ("", 3)])
def test_fractional_labels_need_an_override(write_files, column, pair_count):
    root = write_files(NETWORKS | {"truth.csv": "source,target,label\n1,11,0.97\n2,13,0.02\n3,12,0\n"})
    with pytest.raises(InputError, match=r"'0.97' is fractional.*--column truth.csv:label="):
        read_dataset(root)
    truth = read_dataset(root, columns={"truth.csv:label": column}).truth
    assert truth.filter(status="confirmed").height == pair_count
