"""Graph formats, benchmark families, API exports and images, as their own tools write them."""

import io
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.io import savemat

from linkage import InputError, read_dataset
from linkage.io.formats.images import create_thumbnail, load_oriented_image
from tests.linkage.io.utils import get_edges, get_pairs

MIXED_EDGES = [("a", "b"), ("b", "a"), ("b", "c")]
PAJEK_VERTICES = '% A comment\n*Network club\n*Vertices 3\n1 "a" 0.1 0.2\n2 b\n3 "c"\n'
GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph>
<attributes class="node"><attribute id="0" title="groups" type="liststring"/>
<attribute id="1" title="age" type="short"/></attributes>
<nodes><node id="a"><attvalues><attvalue for="0" value="[x, y]"/><attvalue for="1" value="7"/></attvalues>
</node><node id="b"/><node id="c"/></nodes>
<edges><edge source="a" target="b"/><edge source="b" target="c" type="directed"/></edges></graph></gexf>"""
GRAPHML = """<graphml><graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>
<edge source="a" target="b"/><edge source="b" target="c" directed="true"/></graph></graphml>"""
GML = """Creator "x"\ngraph [ directed 1
node [ id 1 label "a" ] node [ id 2 label "b" ] node [ id 3 label "c" ]
edge [ source 1 target 2 ] edge [ source 2 target 1 ]
edge [ source 2 target 3 ] edge [ source 2 target 3 ] ]"""


def format_node_link(ids, links, **fields):
    links = [{"source": source, "target": target} for source, target in links]
    return json.dumps({"directed": True, **fields, "nodes": [{"id": id} for id in ids], "links": links})


def format_json_lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    "text",
    [
        GEXF,
        GRAPHML,
        GML,
        PAJEK_VERTICES + "*Arcs\n2 3 1.0\n*Edges\n1 2\n",
        PAJEK_VERTICES + "*Edges\n1 2\n*Arcs\n2 3",
        PAJEK_VERTICES + "*Arcslist\n1 2\n2 1 3\n",
        PAJEK_VERTICES + "*Matrix\n0 1 0\n1 0 1\n0 0 0\n",
        format_node_link("abc", MIXED_EDGES),
        format_node_link("cab", [(1, 2), (2, 1), (2, 0)], graph=[], multigraph=False),
    ],
)
def test_a_graph_format_is_recognized_by_its_content(read_file, text):
    assert sorted(get_edges(read_file("graph.txt", text).source)) == MIXED_EDGES


def test_a_two_mode_pajek_matrix_is_rejected(read_file):
    with pytest.raises(InputError, match="two-mode"):
        read_file("graph.net", "*Vertices 3 2\n*Matrix\n1\n0\n")


def test_gexf_lists_and_small_integer_types_are_read(read_file):
    assert read_file("graph.gexf", GEXF).source.identities["groups", "age"].row(0) == (["x", "y"], "7")


@pytest.mark.parametrize("links", [[(0, 1), (2, 0)], [(2, 0), (1, 2)]], ids=["indices", "ids"])
def test_node_link_endpoints_are_resolved_among_permuted_integer_ids(read_file, links):
    network = read_file("graph.json", format_node_link([2, 0, 1], links)).source
    assert get_edges(network) == [("2", "0"), ("1", "2")]


@pytest.mark.parametrize(("name", "roles"), [("net.adjlist", {}), ("net.txt", {"net.txt": "adjacency"})])
def test_an_adjacency_list_is_read_by_suffix_or_role(read_file, name, roles):
    network = read_file(name, "# comment\na b\nb a c\n\nd\n", roles=roles).source
    assert (get_edges(network), len(network)) == (MIXED_EDGES, 4)


def test_a_symmetric_matrix_market_file_has_both_directions_and_counts_from_one(read_file):
    network = read_file("net.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 1\n3 1\n").source
    assert (sorted(get_edges(network)), len(network)) == ([("1", "3"), ("3", "1")], 4)


def test_a_matlab_object_beside_matrices_is_skipped(tmp_path):
    def pack_element(data_type, content):
        return np.array([data_type, len(content)], "<u4").tobytes() + content + bytes(-len(content) % 8)

    savemat(tmp_path / "net.mat", {"net": np.roll(np.eye(3), 1, axis=1)})
    # A MATLAB string has the class 17, no dimensions, three names, and a matrix of metadata.
    flags = pack_element(6, np.array([17, 0], "<u4").tobytes())
    names = b"".join(pack_element(1, name) for name in (b"title", b"MCOS", b"string"))
    with (tmp_path / "net.mat").open("ab") as file:
        file.write(pack_element(14, flags + names + pack_element(14, b"")))
    assert read_dataset(tmp_path / "net.mat").source.edges.height == 3


def test_dbp15k_has_its_relations_removed_and_its_seeds_as_training_pairs(write_files):
    files = {
        "triples_1": "0\t2\t1\n1\t0\t2\n",
        "triples_2": "10\t2\t11\n",
        "ent_ids_1": "0\thttp://zh/A\n1\thttp://zh/B\n2\thttp://zh/C\n",
        "ent_ids_2": "10\thttp://en/A\n11\thttp://en/B\n",
        "rel_ids_1": "0\thttp://zh/knows\n",
        "training_attrs_1": "http://zh/A\thttp://zh/age\thttp://zh/name\n",
        "sup_ent_ids": "0\t10\n",
        "ref_ent_ids": "1\t11\n",
    }
    dataset = read_dataset(write_files(files))
    assert get_edges(dataset.source) == [("0", "1"), ("1", "2")]
    assert dataset.target.identities["username"].to_list() == ["http://en/A", "http://en/B"]
    assert get_pairs(dataset) == [("0", "10"), ("1", "11")]
    assert get_pairs(dataset, dataset.get_split().training) == [("0", "10")]


def test_openea_has_a_split_for_each_fold(write_files):
    pairs = ["http://d/Ann\thttp://w/Q1\n", "http://d/Bob,_Jr\thttp://w/Q2\n"]
    files = {
        "rel_triples_1": "http://d/Ann\thttp://d/knows\thttp://d/Bob,_Jr\n",
        "rel_triples_2": "http://w/Q1\thttp://w/P1\thttp://w/Q2\n",
        "attr_triples_1": 'http://d/Ann\thttp://d/age\t"7"^^<int>\n',
        "ent_links": "".join(pairs),
    }
    for fold in (1, 2):
        files |= {
            f"721_5fold/{fold}/train_links": pairs[fold - 1],
            f"721_5fold/{fold}/test_links": pairs[-fold],
        }
    dataset = read_dataset(write_files(files))
    assert get_edges(dataset.target) == [("http://w/Q1", "http://w/Q2")]
    assert get_pairs(dataset, dataset.get_split("fold-2").training) == [("http://d/Bob,_Jr", "http://w/Q2")]


def test_magellan_labels_select_the_matches_of_each_split(write_files):
    files = {
        "tableA.csv": "id,content\n0,First text\n1,Second text\n",
        "tableB.csv": "id,content\n0,Second\n1,First\n",
        "train.csv": "ltable_id,rtable_id,label\n0,1,1\n0,0,0\n",
        "test.csv": "ltable_id,rtable_id,label\n1,0,1\n0,0,0\n",
    }
    dataset = read_dataset(write_files(files))
    assert get_pairs(dataset) == [("0", "1"), ("1", "0")]
    assert get_pairs(dataset, dataset.get_split().test_list) == [("1", "0")]


def test_leipzig_tables_are_latin_1_and_their_pairs_name_them(write_files):
    files = {
        "DBLP1.csv": '"id","title","authors"\n"conf/a","On Joins","Müller"\n'.encode("latin-1"),
        "Scholar.csv": '"id","title","authors"\n"xKq","On joins","Müller"\n',
        "DBLP-Scholar_perfectMapping.csv": '"idDBLP","idScholar"\n"conf/a","xKq"\n',
    }
    dataset = read_dataset(write_files(files))
    assert get_pairs(dataset) == [("conf/a", "xKq")]
    assert [network.identities["authors"].item() for network in dataset.networks.values()] == ["Müller"] * 2


def test_graphsage_links_and_features_follow_the_id_map(write_files):
    features = io.BytesIO()
    np.save(features, np.array([[0.5], [1.5]]))
    files = {"dictionaries/groundtruth": "a x\nb y\n", "statistics.txt": "Number of nodes: 2\n"}
    for name, ids in {"online": "ab", "offline": "xy"}.items():
        files |= {
            f"{name}/graphsage/G.json": format_node_link(ids, [(0, 1)]),
            f"{name}/graphsage/id2idx.json": json.dumps({ids[0]: 1, ids[1]: 0}),
            f"{name}/graphsage/feats.npy": features.getvalue(),
            f"{name}/edgelist/edgelist": f"{ids[0]} {ids[1]} {{}}\n",
        }
    network = read_dataset(write_files(files)).source
    assert (network.name, get_edges(network)) == ("online", [("b", "a")])
    assert network.identities["feats"].to_list() == ["1.5", "0.5"]


def test_deeplink_vocabularies_are_identities(write_files):
    files = {
        "twitter_model.vocab": "Ann 60\nBob 50\nCyd 40\n",
        "foursquare_model.vocab": "bob 9\nann 8\n",
        "trainConnect.txt": "ann Ann\n",
        "trainConnect_400_warm_up.txt": "ann Ann\n",
        "testConnect.txt": "bob Bob\n",
    }
    dataset = read_dataset(write_files(files))
    assert (dataset.source.name, get_pairs(dataset)) == ("foursquare", [("ann", "Ann"), ("bob", "Bob")])
    assert get_pairs(dataset, dataset.get_split().training) == [("ann", "Ann")]


def test_two_layers_of_a_multiplex_network_are_paired_by_node(write_files):
    directory = write_files(
        {
            "lab_multiplex.edges": "1 1 2 1\n1 2 3 1\n2 2 3 1\n2 3 4 1\n3 1 4 1\n",
            "lab_layers.txt": "layerID layerLabel\n1 lunch\n2 work\n3 leisure\n",
            "lab_nodes.txt": "nodeID nodeLabel\n1 U1\n2 U2\n3 U3\n4 U4\n",
        }
    )
    with pytest.raises(InputError, match="3 layers: 'lunch', 'work', 'leisure'"):
        read_dataset(directory)
    dataset = read_dataset(directory, source="work", target="1")
    assert get_edges(dataset.source) == [("2", "3"), ("3", "4")]
    assert dataset.target.identities["username"].to_list() == ["U1", "U2", "U3"]
    assert get_pairs(dataset) == [("2", "2"), ("3", "3")]


@pytest.mark.parametrize(
    ("records", "texts"),
    [
        (
            [
                {"user": {"id": 1}, "text": "Cut…", "extended_tweet": {"full_text": "Cut no more"}},
                {"user": {"id": 1}, "full_text": "Searched"},
                {"user": {"id": 1}, "text": "Short"},
            ],
            ["Cut no more", "Searched", "Short"],
        ),
        (
            [
                {
                    "account": {"id": 1, "acct": "a"},
                    "content": "<p>Tea &amp; <a>#<b>toast</b></a></p><p>Yes</p>",
                }
            ],
            ["Tea & #toast\nYes"],
        ),
        (
            [
                {"id": "q1", "author": "ann", "title": "Oolong?", "selftext": "I tried three"},
                {"id": "q2", "author": "ann", "title": "Kettle", "selftext": "[removed]"},
            ],
            ["Oolong?\n\nI tried three", "Kettle"],
        ),
        ([{"kind": "Listing", "data": {"children": [{"data": {"author": "ann", "body": "Hi"}}]}}], ["Hi"]),
    ],
    ids=["twitter", "mastodon", "reddit", "reddit listing"],
)
def test_an_api_export_keeps_its_text(read_file, records, texts):
    network = read_file("export.jsonl", format_json_lines(*records)).source
    assert (len(network), network.posts["text"].to_list()) == (1, texts)


def test_a_mastodon_bio_and_tags_are_text(read_file):
    account = {"id": 1, "acct": "ann", "note": "<p>I like tea</p>"}
    status = {"content": "<p>Hi</p>", "account": account, "tags": [{"name": "tea", "url": "/tags/tea"}]}
    network = read_file("statuses.json", json.dumps([status])).source
    assert (network.identities["bio"].item(), network.posts["tags"].to_list()) == ("I like tea", [["tea"]])


def test_a_date_beside_a_time_and_a_list_literal_are_read(read_file):
    text = "date,time,timezone,user_id,tweet,hashtags\n2020-03-02,08:00:00,+0800,5,Hi,\"['#a', 'b']\"\n"
    posts = read_file("tweets.csv", text + "2020-03-03,09:00,,5,Ho,[]\n").source.posts
    assert posts["time", "tags"].rows() == [
        (datetime(2020, 3, 2, tzinfo=UTC), ["a", "b"]),
        (datetime(2020, 3, 3, 9, tzinfo=UTC), []),
    ]


@pytest.mark.parametrize("pattern", ["{}.jsonl", "{}/tweets.jsonl", "source/posts/{}.jsonl"])
def test_a_file_for_each_account_is_one_network(write_files, pattern):
    names = ["ann", "bob", "cyd"]
    files = {pattern.format(name): json.dumps({"text": "Hi", "user": {"id": name}}) for name in names}
    dataset = read_dataset(write_files(files))
    assert (dataset.source.identities["id"].to_list(), len(dataset.target)) == (names, 0)


def test_parquet_column_names_are_not_patterns_and_lose_nul_characters(tmp_path):
    pl.DataFrame({"id": [1], "^a.*$": [0.5], "age\0": [3]}).write_parquet(tmp_path / "users.parquet")
    identities = read_dataset(tmp_path / "users.parquet").source.identities
    assert identities.to_dicts()[0].items() >= {"^a.*$": "0.5", "age": "3"}.items()


def test_a_16_bit_image_keeps_its_grey_levels(tmp_path):
    levels = np.tile(np.arange(64, dtype=np.uint16) * 1028, (64, 1))
    Image.fromarray(levels).save(tmp_path / "grey.png")
    np.testing.assert_allclose(load_oriented_image(tmp_path / "grey.png", "L", 64), levels / 257, atol=1)
    thumbnail = Image.open(io.BytesIO(create_thumbnail(tmp_path / "grey.png"))).convert("L")
    np.testing.assert_allclose(thumbnail, levels / 257, atol=6)
