"""Build the URLs that a researcher's browser requests for one dataset."""

from dataclasses import dataclass
from urllib.parse import urlencode

import polars as pl

from benchmarks.speed.inputs import BenchmarkInputs

REQUEST_COUNT = 100


@dataclass(frozen=True)
class DatasetUrls:
    dataset_id: str
    solution_ids: list[str]
    # A sample of the test pairs, and those whose source has the most followers. Both have its `username`.
    pairs: pl.DataFrame
    hubs: pl.DataFrame

    @classmethod
    def from_inputs(cls, inputs: BenchmarkInputs, dataset_id: str, solution_ids: list[str]) -> DatasetUrls:
        def scan_table(name: str) -> pl.LazyFrame:
            return pl.scan_csv(inputs.dataset / f"{name}.csv", infer_schema=False)

        usernames = scan_table("source/identities").select("username", source="id")
        degrees = scan_table("source/edges").group_by(source="to").len()
        query = (
            scan_table("truth").filter(split="test").join(usernames, on="source").join(degrees, on="source")
        )
        pairs = query.sort("source").collect(engine="streaming")
        sample = pairs.sample(10 * REQUEST_COUNT, seed=inputs.seed)
        return cls(dataset_id, solution_ids, sample, pairs.top_k(REQUEST_COUNT, by="len"))

    @property
    def solution_query(self) -> dict[str, str]:
        """The query parameters that compare the first solution with the last."""
        return {"solution": self.solution_ids[0], "versus": self.solution_ids[-1]}

    @property
    def last_pair(self) -> dict[str, str]:
        return self.pairs.select("source", "target").row(-1, named=True)

    def build_page_url(self, route: str, **query: object) -> str:
        return f"/datasets/{self.dataset_id}/{route}?{urlencode(query)}"

    def build_api_url(self, route: str, **query: object) -> str:
        return f"/api/v1{self.build_page_url(f'{route}/', **query)}"

    def build_admin_url(self, model: str, **query: object) -> str:
        return f"/admin/datasets/{model}/?{urlencode({'dataset': self.dataset_id, **query})}"

    def build_pair_url(self, source: str, target: str) -> str:
        return self.build_api_url("pair", source=source, candidate=target, **self.solution_query)

    def build_side_list_url(self, source: str) -> str:
        return self.build_api_url("outcomes", source=source, page_size=50, **self.solution_query)

    def build_search_url(self, username: str, prefix_length: int) -> str:
        return self.build_api_url("identities", q=username[:prefix_length], page_size=10)

    def build_pair_view_urls(self) -> dict[str, list[str]]:
        """Return the URLs of the pair view for random pairs and for hubs, by label."""
        frames = {"pair view": self.pairs.head(REQUEST_COUNT), "pair view, the 100 largest hubs": self.hubs}
        return {
            label: [
                self.build_pair_url(source, target) for source, target in frame["source", "target"].rows()
            ]
            for label, frame in frames.items()
        }

    def build_primary_urls(self) -> dict[str, list[str]]:
        """Return the URLs of each view that has a latency target, by label."""
        pairs = self.pairs.head(REQUEST_COUNT)
        usernames = pairs["username"]
        pages = [1 + index % 20 for index in range(REQUEST_COUNT)]
        return {
            **self.build_pair_view_urls(),
            "search, 2 to 11 letters": [
                self.build_search_url(username, 2 + index % 10) for index, username in enumerate(usernames)
            ],
            "side list": [self.build_side_list_url(source) for source in pairs["source"]],
            "leaderboard": [self.build_page_url("solutions/")] * REQUEST_COUNT,
            "admin: pairs": [self.build_admin_url("pair", p=page) for page in pages],
            "admin: identities": [self.build_admin_url("identity", p=page) for page in pages],
            "admin: searching pairs": [self.build_admin_url("pair", q=name) for name in usernames],
            "admin: searching identities": [self.build_admin_url("identity", q=name) for name in usernames],
        }

    def build_secondary_urls(self) -> dict[str, list[str]]:
        """Return the URLs of each view that has no latency target, by label."""
        pairs = self.pairs.head(20)
        endpoints = pairs.select("source", "target").to_dicts()
        return {
            "a pair's evidence": [self.build_api_url("evidence", **pair) for pair in endpoints],
            "a target's sources": [
                self.build_api_url("rankers", target=target, **self.solution_query)
                for target in pairs["target"]
            ],
            "alias finder": [self.build_api_url("aliases", name=name) for name in pairs["username"]],
            "a dataset's page": [self.build_page_url("")] * 20,
            "a page of the truth": [self.build_api_url("truth", page=page) for page in range(1, 21)],
            "slices of two solutions": [self.build_api_url("why", **self.solution_query)] * 5,
            "a dataset's difficulty": [self.build_api_url("difficulty")] * 5,
            "disagreements with the truth": [self.build_api_url("disagreements")] * 5,
            "one-to-one decisions": [f"/api/v1/solutions/{self.solution_ids[0]}/decisions/?rule=one-to-one"]
            * 3,
        }
