"""Factories for unique test values, and for a workspace that contains one object of every type."""

import io
import secrets
import uuid

import polars as pl
from PIL import Image

from datasets.models import Dataset
from datasets.models.dataset import generate_dataset_number
from linkage.dataset import SIDES
from solutions.models import PrecisionAudit, Solution
from tests.utils.challenges import create_challenge
from tests.utils.clients import UserClient
from tests.utils.wait import wait_until


def generate_unique_word():
    return "w" + secrets.token_hex(5)


def generate_png():
    content = io.BytesIO()
    Image.frombytes("RGB", (4, 4), secrets.token_bytes(48)).save(content, "PNG")
    return content.getvalue()


def build_marked_files(word):
    """Return the files of a small dataset in which every id and name contains `word`."""

    def build_identities_csv(side):
        lines = ["id,username,bio,image\n"]
        for index in range(4):
            image = "a.png" if index == 1 else ""
            lines.append(f"{word}-{side}{index},{word}{index},Bio of {word},{image}\n")
        return "".join(lines)

    return {
        "source/identities.csv": build_identities_csv("s"),
        "source/images/a.png": generate_png(),
        "source/edges.csv": f"from,to\n{word}-s1,{word}-s2\n",
        "target/identities.csv": build_identities_csv("t"),
        "target/edges.csv": f"from,to\n{word}-t1,{word}-t2\n",
        "target/images/a.png": generate_png(),
        "truth.csv": "source,target,origin\n"
        + "".join(f"{word}-s{index},{word}-t{index},{word}\n" for index in range(3)),
        f"splits/{word}-split.csv": f"source,target,split\n{word}-s0,{word}-t0,train\n",
    }


class Tenant:
    """A workspace with one object of every type. `fields` has the ids and names for the permission matrix."""

    def __init__(self):
        word = generate_unique_word()
        owner = UserClient("owner")
        self.owner = owner
        self.name = f"Lab {generate_unique_word()}"
        workspace = owner.workspace
        owner.patch(f"workspaces/{workspace.pk}/", name=self.name)
        import_response = owner.submit_dataset(build_marked_files(word), f"Dataset {word}")
        partner = UserClient("partner").join_workspace(workspace, "owner")
        dataset = Dataset.objects.get(pk=owner.wait_for_success(import_response))
        self.dataset = dataset
        solution_csv = f"source,target,score\n{word}-s1,{word}-t1,1\n{word}-s3,{word}-t3,1\n"
        solution = owner.add_solution(dataset.pk, solution_csv, f"Solution {word}")
        versus = owner.add_solution(dataset.pk, solution_csv, f"Solution {word}")
        (unused_split,) = owner.post(f"datasets/{dataset.pk}/splits/", shares=[0.5]).json()["splits"]
        invitation = owner.post(f"workspaces/{workspace.pk}/invitations/").json()
        source = dataset.get_identity("source", f"{word}-s1")
        target = dataset.get_identity("target", f"{word}-t3")
        waiting_dataset = workspace.datasets.create(
            name=f"Upload {word}", number=generate_dataset_number(), state="waiting", report={"file": word}
        )
        # The routes for links and retraining need a calibrated solution of a method.
        Solution.objects.filter(pk=solution).update(
            method="baseline", parameters={"top_k": 100}, run={"details": {"calibrated": True}}
        )
        precision_audit = PrecisionAudit.objects.create(
            solution_id=solution, target_precision=0.9, truth_version=1, expected_precision=0.9, link_count=1
        )
        self.challenge = create_challenge(owner, dataset.pk, split=f"{word}-split")
        self.participant = self.challenge.add_participant()
        archive = self.challenge.download_archive()
        source_id, target_id = (
            pl.read_csv(archive.read(f"{side}/identities.csv"))["id"][0] for side in SIDES
        )
        submission_csv = f"source,target,score\n{source_id},{target_id},1\n"
        submission_response = self.challenge.post_submission(self.participant, submission_csv)
        fields = {
            "challenge": self.challenge.id,
            "participant": self.participant.get_json(f"{self.challenge.route}team/")["id"],
            "submission": self.participant.wait_for_success(submission_response),
            "submission_job": submission_response.json()["job"],
            "word": word,
            "workspace": workspace.pk,
            "member": partner.membership.pk,
            "researcher": partner.researcher.pk,
            "invitation": invitation["id"],
            "secret": invitation["url"].split("/")[-2],
            "token": owner.post("tokens/", name=word).json()["id"],
            "dataset": dataset.pk,
            "waiting": waiting_dataset.pk,
            "job": import_response.json()["job"],
            "solution": solution,
            "versus": versus,
            "precision_audit": precision_audit.pk,
            "analysis": owner.wait_for_success(
                owner.post(f"datasets/{dataset.pk}/analyses/", kind="friends")
            ),
            "split": f"{word}-split",
            "unused_split": unused_split["id"],
            "picture": source.picture,
            "source": source.pk,
            "target": target.pk,
            "source_id": source.id,
            "target_id": target.id,
            "pair": dataset.pairs.get(source=source).pk,
            "version": dataset.truth_versions.get().pk,
        }
        self.fields = {name: str(value) for name, value in fields.items()}
        wait_until(lambda: owner.get(f"datasets/{dataset.pk}/difficulty/").status_code == 200)
        owner.wait_for_all_jobs()


def generate_nonexistent_fields(fields):
    """Return values in the same formats as `fields` that match no stored object."""

    def generate_value(value):
        if value.isdigit():
            return str(10**15 + secrets.randbelow(10**15))
        return str(uuid.uuid4()) if value.count("-") == 4 else generate_unique_word()

    return {name: generate_value(value) for name, value in fields.items()}
