"""A challenge on a dataset whose ids, row order, image names and text all reveal the true pairs."""

import io
import zipfile

import polars as pl

from challenges.labels import read_labels
from challenges.models import Challenge
from tests.utils.clients import UserClient
from tests.utils.files import build_upload, read_download

IDENTITY_COUNT = 50
TRAINING_COUNT = 10
TEST_INDICES = range(TRAINING_COUNT, IDENTITY_COUNT)


def build_leaky_files(image):
    """Return a dataset in which row i matches row i. Only the usernames `s{i}` and `t{i}` should survive."""
    indices = range(IDENTITY_COUNT)
    content = {
        "truth.csv": "source,target,split\n"
        + "".join(f"id{i},id{i},{'train' if i < TRAINING_COUNT else 'test'}\n" for i in indices)
    }
    for side, prefix, other_prefix in (("source", "s", "t"), ("target", "t", "s")):
        content[f"{side}/identities.csv"] = "id,username,bio,image,person,team\n" + "".join(
            f"id{i},{prefix}{i},Also @{other_prefix}{i},photo{i}.png,person{i},team{i % 2}\n" for i in indices
        )
        content[f"{side}/edges.csv"] = "from,to\n" + "".join(f"id{i - 1},id{i}\n" for i in indices[1:])
        content[f"{side}/posts.csv"] = "author,text\n" + "".join(
            f"id{i},See @{other_prefix}{i}\n" for i in indices
        )
        content |= {f"{side}/images/photo{i}.png": image for i in indices}
    return content


def accept_invitation(user, url):
    return user.post("invitations/accept/", secret=url.split("/")[-2])


def create_challenge(owner, dataset, name="Workshop", **fields):
    response = owner.post(f"datasets/{dataset}/challenges/", name=name, **fields)
    assert response.status_code == 201, response.content
    return ChallengeClient(owner, dataset, response.json()["id"])


class ChallengeClient:
    """The challenge `id` of `owner` on `dataset`, with helpers that act as its participants."""

    def __init__(self, owner, dataset, id):
        self.owner = owner
        self.dataset = dataset
        self.id = id
        self.route = f"challenges/{self.id}/"

    def create_invitation(self, **fields):
        return self.owner.post(f"{self.route}invitations/", **fields).json()["url"]

    def add_participant(self, name="participant"):
        participant = UserClient(name)
        assert accept_invitation(participant, self.create_invitation()).status_code == 200
        return participant

    def remove_participant(self, participant):
        id = participant.get_json(f"{self.route}team/")["id"]
        assert self.owner.delete(f"participants/{id}/").status_code == 204

    def download_archive(self, user=None):
        return zipfile.ZipFile(io.BytesIO(read_download((user or self.owner).get(f"{self.route}download/"))))

    def read_ids(self):
        """Return the pseudonym of each username in the download."""
        archive = self.download_archive()
        frames = (pl.read_csv(archive.read(f"{side}/identities.csv")) for side in ("source", "target"))
        return {username: id for frame in frames for username, id in frame.select("username", "id").rows()}

    def read_part(self, part):
        """Return the row indices of the test sources in `part`, which no route reveals."""
        return read_labels(Challenge.objects.get(pk=self.id)).filter(part=part)["source"].sort().to_list()

    def build_run(self, correct_indices):
        """Return a CSV that is correct for the test sources in `correct_indices`, and otherwise wrong."""
        ids = self.read_ids()
        targets = {
            i: i if i in correct_indices else TEST_INDICES[TEST_INDICES.index(i) - 1] for i in TEST_INDICES
        }
        return "source,target,score\n" + "".join(
            f"{ids[f's{i}']},{ids[f't{j}']},1\n" for i, j in targets.items()
        )

    def post_submission(self, participant, content, name="Run", file_name="run.csv", **fields):
        file = build_upload(content, file_name)
        return participant.post(f"{self.route}submissions/", name=name, file=file, **fields)

    def add_submission(self, participant, content, **fields):
        return participant.wait_for_success(self.post_submission(participant, content, **fields))

    def list_submissions(self, user):
        return user.get_json(f"{self.route}submissions/")["results"]

    def get_ranking(self, user=None):
        rows = (user or self.owner).get_json(f"{self.route}leaderboard/")["results"]
        return [(row["rank"], row["team"], row["score"]) for row in rows]

    def close_challenge(self):
        assert self.owner.post(f"{self.route}close/").status_code == 200
