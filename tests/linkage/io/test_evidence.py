"""A table is read only on positive evidence, and the reading is checked against the data."""

import csv
import json
import subprocess
import sys

import pytest

from linkage import InputError, read_dataset
from tests.linkage.io.utils import format_notes, get_edges, get_pairs

NETWORKS = {"left.edges": "1 2\n1 3\n2 3\n3 4\n", "right.edges": "11 12\n11 13\n12 13\n13 14\n"}
TABLES = {"tableA.csv": "id,name\n1,Ann\n2,Bob\n3,Cyd\n", "tableB.csv": "id,name\n1,Cy\n2,An\n3,Bo\n"}
STAR = [("1", "2"), ("1", "3")]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("id,user_id,friend_id\n7,1,2\n8,1,3\n", STAR),
        ("head,relation,tail\n1,7,2\n1,8,3\n", STAR),
        ("user2,user1\n2,1\n3,1\n", STAR),
        ("from,to\n1,2\nfrom,to\n1,3\n", STAR),
        ("# first\n1 2\n# second crawl, in May\n% end\n1 3\n", STAR),
        ("from,to\n1,2\n# second crawl\n1,3\n", STAR),
        ("# FromNodeId\tToNodeId\n1\t2\n1\t3\n", STAR),
        ("My edge list\n1 2\n1 3\n", STAR),
        ("[[1, 2], [1, 3]]", STAR),
        ("1 2 {'kind': 'a, b', 'weight': 2}\n1 3 {}\n", STAR),
        ("% asym unweighted\n% 2 3 3\n1 2 1 1100000000\n1 3 1 1100000001\n", STAR),
        ("% sym unweighted\n1 2\n", [("1", "2"), ("2", "1")]),
        ("Source,Target,Type\n1,2,Directed\n1,3,Undirected\n", [*STAR, ("3", "1")]),
        ("from,to,directed\n1,2,true\n1,3,false\n", [*STAR, ("3", "1")]),
        ("from,to,mutual\n1,2,0\n1,3,1\n", [*STAR, ("3", "1")]),
        (";1;2;3\n1;0;1;1\n2;0;0;0\n3;0;0;0\n", STAR),
    ],
)
def test_edges_are_read_on_evidence(read_file, text, edges):
    assert get_edges(read_file("edges.txt", text).source) == edges


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (
            "giver,taker\n1,2\n1,3\n",
            "no column 'from' among 'giver', 'taker'",
            {"from": "giver", "to": "taker"},
        ),
        ("1 7 2\n1 7 3\n", None, {"from": "1", "to": "3"}),
        ("9 1 2 1\n9 1 3 1\n", "its 4 columns is ambiguous.*'9', '1', '2', '1'", {"from": "2", "to": "3"}),
        ("from,to,direction\n1,2,in\n1,3,out\n", "direction must be directed or", {"direction": ""}),
    ],
)
def test_an_override_resolves_ambiguous_edges(read_file, text, message, options):
    if message:
        with pytest.raises(InputError, match=message):
            read_file("edges.txt", text)
    assert get_edges(read_file("edges.txt", text, columns=options).source) == STAR


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("net.edges", "0 7 1\n1 8 2\n2 7 3\n3 8 0\n", "third column looks more like nodes"),
        ("net.edges", "".join(f"{node} {node % 2}\n" for node in range(9)), "column 2 has only two values"),
        ("net.edges", "giver taker\nann bob\nann cyd\n", "line 1: 'giver' and 'taker' .* could be a header"),
        ("net.edges", "1 2 3\n2 3\n3 1 2 4\n", "adjacency list"),
        ("net.edges", "1 2\n1 NULL\n", "line 2: the id 'NULL' marks a missing value"),
        ("edges.csv", "from,to\n1,2\n# second crawl, in May\n", "line 3: .* looks like a comment"),
        ("out.net", "% bip unweighted\n1 1\n", "bipartite"),
        ("users.csv", "member,handle,about\n1,ann,Studies node failure\n", "no column 'id' among 'member'"),
        ("users.txt", "1 0\n2 1\n3 0\n", "no header"),
        (
            "data.csv",
            "id,username,created_at,words\n1,ann,2020-01-01,a\n2,ann,2020-01-02,b\n",
            "could be posts",
        ),
        ("posts.csv", "author,utterance\nann,Good morning\n", "'utterance' contains text"),
        ("posts.tsv", 'author\ttime\ttext\nann\t\t"Never\nbob\t\tsaid so"\n', "line 2: a quote opens a cell"),
        ("posts.csv", 'author,text\nann,"Never\nbob,plain\ncyd,so"\n', "line 2: a quote opens a cell"),
        ("tweets.js", "window.YTD.tweets.part0 = [{}]", "JavaScript"),
        ("graph.txt", "(dp0\nI1\nI11\ns.", "pickle"),
        ("page.txt", "<!DOCTYPE html>\n<html>\n<p>Not found</p>", "XML or HTML"),
        ("words.txt", "ann\nbob\n", "do not identify a type of table"),
    ],
)
def test_an_implausible_reading_is_rejected(read_file, name, text, message):
    with pytest.raises(InputError, match=message):
        read_file(name, text)


def test_an_unknown_header_above_names_is_resolved_by_name_or_number(read_file):
    text = "giver taker\nann bob\nann cyd\n"
    assert read_file("net.edges", text, columns={"from": "giver", "to": "taker"}).source.edges.height == 2
    assert read_file("net.edges", text, columns={"from": "1", "to": "2"}).source.edges.height == 3


@pytest.mark.parametrize(
    "files",
    [
        {"truth.csv": "query_id,doc_id,relevance\n1,11,2\n2,11,0\n2,12,1\n"},
        {"truth.csv": "source,target,gold\n1,11,yes\n2,11,no\n2,12,yes\n"},
        {"truth.txt": "1 0 11 2\n2 0 11 -1\n2 0 12 3\n"},
        {"truth.txt": "1 11 1\n2 11 0\n2 12 1\n"},
        {"truth.csv": "source,target\n1,11\n2,12\n3,NA\n4,-1\n"},
        {"truth.csv": "right,left\n11,1\n12,2\n", "test_neg.csv": "source,target\n2,11\n"},
        {"anchors.txt": json.dumps([[1, 11], [2, 12]])},
        {"anchors.csv": "to,from\n11,1\n12,2\n"},
        {"trainLinks.txt": "1 11\n", "testLinks.txt": "2 12\n", "statistics.txt": "Nodes: 4\nEdges: 4\n"},
    ],
)
def test_only_matches_are_true_pairs(write_files, files):
    assert get_pairs(read_dataset(write_files(NETWORKS | files), source="left")) == [("1", "11"), ("2", "12")]


@pytest.mark.parametrize("values", [("1", "0", "1"), ("0.9", "0.1", "0.8"), ("dup", "distinct", "dup")])
def test_an_unknown_column_beside_pairs_must_be_selected_or_excluded(write_files, values):
    text = "source,target,verdict\n1,11,{}\n2,11,{}\n2,12,{}\n".format(*values)
    directory = write_files(NETWORKS | {"truth.csv": text})
    with pytest.raises(InputError, match="'verdict' could mark which pairs are matches"):
        read_dataset(directory)
    assert len(get_pairs(read_dataset(directory, columns={"truth.csv:label": ""}))) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 11\n2 12\n3 unmatched\n4 14\n", "line 3: 'unmatched' .* no match"),
        ("1 11\n2 12\n3 0\n4 0\n1 13\n", "line 3: '0' .* no match"),
        ("1 11 4\n2 12 7\n", "its 3 columns is ambiguous"),
        ("source,target,label\n1,11,1\n2,12,\n", "line 3: the label must be"),
    ],
)
def test_ambiguous_pairs_are_rejected(write_files, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_files(NETWORKS | {"truth.txt": text}))


@pytest.mark.parametrize("text", ["_id,ltable_id,rtable_id\n0,1,2\n1,2,3\n", "id2,id1\n2,1\n3,2\n"])
def test_pair_columns_are_matched_by_name(write_files, text):
    dataset = read_dataset(write_files(TABLES | {"matches.csv": text}))
    assert (dataset.source.name, get_pairs(dataset)) == ("tableA", [("1", "2"), ("2", "3")])


def test_dropped_comments_and_headers_are_reported_with_their_lines(read_file):
    notes = format_notes(read_file("edges.csv", "from,to\n1,2\n# next\nfrom,to\n1,3\n"))
    assert "comments left out: 1 (line 3)" in notes
    assert "repeated headers left out: 1 (line 4)" in notes


def test_a_legacy_encoding_must_be_selected(write_files):
    directory = write_files({"users.csv": "id,name\n1,Zoë\n".encode("cp1252")})
    with pytest.raises(InputError, match=r"line 2: this is not UTF-8.*--encoding"):
        read_dataset(directory)
    assert read_dataset(directory, encoding="cp1252").source.identities["name"].item() == "Zoë"


def test_a_long_cell_is_read_without_changing_the_limit_of_the_csv_module(read_file):
    limit = csv.field_size_limit()
    dataset = read_file("users.csv", f'id,bio\n1,6" tall\n2,{"a" * 200_000}\n')
    assert dataset.source.identities["bio"].str.len_chars().to_list() == [7, 200_000]
    assert csv.field_size_limit() == limit
    script = (
        "import csv; limit = csv.field_size_limit(); import linkage; print(csv.field_size_limit() == limit)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
