"""A small dataset with incomplete ground truth, and a solution for it."""

CURATION_FILES = {
    "dataset.json": '{"target": {"name": "Chirp", "profile_urls": ["chirp.example/{username}"]}}',
    "source/identities.csv": (
        "id,username,name,bio\n1,ann,Ann Example,\n2,bo,Bo Example,\n"
        "3,cy,Cy Example,Cook. Also at https://chirp.example/cy_c\n4,di,Di Example,Runner\n5,ed,Ed Example,\n"
    ),
    "target/identities.csv": (
        "id,username,name,bio\na,ann_a,Ann E.,\nb,bo_b,Bo E.,\nc,cy_c,Cy E.,Cooks\n"
        "d,di_d,Di E.,I am @di elsewhere\ne,ed_e,Ed E.,\n"
    ),
    "truth.csv": "source,target\n1,a\n2,b\n",
}
# Correct for source 1, incorrect for source 2, and confident for the unlabelled source 5.
CURATION_SOLUTION = "source,target,score\n1,a,0.9\n2,a,0.8\n2,b,0.7\n5,e,0.95\n"


class CurationDataset:
    """A dataset imported by `user`, whose pairs are keyed by source id and target id, such as "1a"."""

    def __init__(self, user, content=CURATION_FILES):
        self.user = user
        self.id = user.add_dataset(content, "Forum and Chirp")
        self.route = f"datasets/{self.id}/truth/"

    def get_pairs(self, **query):
        pairs = self.user.get_json(self.route, **query)["results"]
        return {pair["source"] + pair["target"]: pair for pair in pairs}

    def get_statuses(self):
        return {key: pair["status"] for key, pair in self.get_pairs().items()}

    def set_status(self, status, *pair_keys, **fields):
        pairs = [
            {"source": source, "target": target, "status": status, **fields} for source, target in pair_keys
        ]
        return self.user.post(self.route, pairs=pairs)

    @property
    def truth_version(self):
        return self.user.get_json(f"datasets/{self.id}/")["truth_version"]
