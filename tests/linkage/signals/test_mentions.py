import time

import polars as pl
import pytest

import linkage
from linkage.dataset import PROFILE_SCHEMA, RANKINGS_SCHEMA, Dataset, Network, conform_to_schema
from linkage.methods.method import Method, Parameters
from linkage.signals.mentions import MAX_MENTIONING_PROFILES, find_mentioned_pairs, with_mentions_masked
from linkage.synthetic import generate

URLS = ("https://www.chirp.example/{username}", "https://chirp.example/i/{id}/", "{username}.blog.example")


def build_source(bios):
    ids = [str(index) for index in range(len(bios))]
    return Network("Forum", conform_to_schema(pl.DataFrame({"id": ids, "bio": bios}), PROFILE_SCHEMA))


def build_target(usernames=("bo", "Ann_B", "straße"), name="Chirp", urls=URLS):
    ids = [f"n{index}" for index in range(len(usernames))]
    return Network(
        name,
        conform_to_schema(pl.DataFrame({"id": ids, "username": usernames}), PROFILE_SCHEMA),
        profile_urls=urls,
    )


@pytest.mark.parametrize(
    ("bio", "mentioned_key", "masked"),
    [
        ("Cook. https://chirp.example/ann_b", 1, "Cook."),
        ("See WWW.Chirp.Example/@Ann_B/ or not", 1, "See or not"),
        ("At chirp.example/i/n1.", 1, "At."),
        ("I write http://ann_b.blog.example daily", 1, "I write daily"),
        ("我是 @ann_b, hello", 1, "我是, hello"),
        ("@STRASSE", 2, None),
        ("@bo chirp.example/bo", 0, None),
    ],
)
def test_url_or_handle_is_detected_and_masked(bio, mentioned_key, masked):
    source = build_source(["Nothing here.", bio])
    target = build_target()
    assert find_mentioned_pairs(source, target).select("source", "target").rows() == [(1, mentioned_key)]
    assert find_mentioned_pairs(target, source).select("source", "target").rows() == [(mentioned_key, 1)]
    bios = with_mentions_masked(Dataset(source, target)).source.identities["bio"]
    assert bios.to_list() == ["Nothing here.", masked]
    assert source.identities["bio"][1] == bio


@pytest.mark.parametrize(
    "bio",
    ["mail me@bo.example", "notchirp.example/bo", "other.example/@bo", "@bob", "@bo@other.example", "bo"],
)
def test_text_without_a_mention_is_unchanged(bio):
    source = build_source([bio])
    target = build_target()
    assert find_mentioned_pairs(source, target).is_empty()
    assert with_mentions_masked(Dataset(source, target)).source.identities["bio"][0] == bio


def test_network_name_is_the_default_host():
    pairs = find_mentioned_pairs(
        build_source(["http://www.last.fm/user/bo"]), build_target(name="lastfm", urls=())
    )
    assert pairs.rows() == [(0, 0, "The source's profile names the target by its address.")]


def test_an_attribute_is_read_like_a_bio():
    identities = build_source(["Hello"]).identities.with_columns(pl.lit("chirp.example/bo").alias("web site"))
    dataset = Dataset(Network("Forum", identities), build_target())
    assert find_mentioned_pairs(dataset.source, dataset.target).height == 1
    assert with_mentions_masked(dataset).source.identities["web site"].to_list() == [None]


def test_frequently_mentioned_account_is_masked_but_not_proposed():
    source = build_source(["Fan of @bo"] * (MAX_MENTIONING_PROFILES + 1))
    assert find_mentioned_pairs(source, build_target()).is_empty()
    assert set(with_mentions_masked(Dataset(source, build_target())).source.identities["bio"]) == {"Fan of"}


def test_methods_receive_masked_profiles_by_default():
    received_sources = []

    def record_source(task, parameters):
        received_sources.append(task.source)
        return pl.DataFrame([(0, 0, 1.0)], RANKINGS_SCHEMA, orient="row")

    method = Method("Recorder", "Records its input.", (), Parameters, record_source)
    source = Network("Forum", build_source(["Cook @bo"]).identities.with_columns(username=pl.lit("bob")))
    linkage.link(Dataset(source, build_target()), method)
    linkage.link(Dataset(source, build_target()), method, mask_mentions=False)
    assert [network.identities["bio"][0] for network in received_sources] == ["Cook", "Cook @bo"]


def test_generated_bios_mention_pairs_inside_and_outside_the_truth(tmp_path):
    generate(tmp_path, identities=200, seed=1)
    dataset = linkage.read_dataset(tmp_path)
    pairs = find_mentioned_pairs(dataset.source, dataset.target)
    new_pairs = pairs.join(dataset.truth, on=["source", "target"], how="anti")
    assert 0 < new_pairs.height < pairs.height / 2
    assert new_pairs.join(dataset.truth, on="source", how="semi").is_empty()
    masked = with_mentions_masked(dataset)
    assert find_mentioned_pairs(masked.source, masked.target).is_empty()


def test_large_and_pathological_input_takes_under_ten_seconds():
    count = 100_000
    bios = [f"Cook. Runner. Also @user{index}" for index in range(count)] + [
        "@a." * 100_000 + " chirp.example/"
    ]
    source = build_source(bios)
    target = build_target([f"user{index}" for index in range(count)])
    started = time.process_time()
    assert find_mentioned_pairs(source, target).height == count
    assert with_mentions_masked(Dataset(source, target)).source.identities["bio"][5] == "Cook. Runner. Also"
    assert time.process_time() - started < 10
