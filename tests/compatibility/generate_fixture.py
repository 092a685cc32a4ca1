"""`python -m tests.compatibility.generate_fixture ARCHIVE` archives a new installation.

Run it once for each released storage format. All data is generated. The secret key and the
password are public, and protect nothing else.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import django

from linkage.synthetic import generate
from tests.compatibility.archives import write_archive

SECRET_KEY = "the-key-of-a-test-installation-which-holds-only-generated-data"


def populate_installation(client, directory):
    generate(directory, identities=40, seed=11)
    route = f"datasets/{(dataset := client.add_dataset(directory, 'Generated'))}/"
    client.add_solution(dataset, name="Baseline", split="default", parameters={"top_k": 5})
    pairs = client.get_json(f"{route}truth/")["results"]
    rows = (
        f"{pair['source']},{pairs[index - shift]['target']},{1 + (index + shift) % 3}\n"
        for index, pair in enumerate(pairs)
        for shift in range(3)
    )
    client.add_solution(dataset, "source,target,rank\n" + "".join(rows), "Uploaded", split="none")
    assert client.post(f"{route}splits/", shares=[0.5], repeats=2).status_code == 201
    for pair, status in zip(pairs[1:], ("rejected", "proposed", "rejected"), strict=False):
        change = {
            "source": pair["source"],
            "target": pair["target"],
            "status": status,
            "reason": 'Née "x",\n\\.',
        }
        assert client.post(f"{route}truth/", pairs=[change]).status_code < 300
    erased = {"side": "source", "id": pairs[0]["source"]}
    client.wait_for_success(client.post(f"{route}identities/erase/", identities=[erased]))
    client.wait_for_success(client.post(f"{route}analyses/", kind="friends"))
    client.wait_for_all_jobs()
    return erased["id"]


def generate_fixture(fixture_directory, temp_directory):
    from tests.compatibility.installation import HttpClient, Installation
    from tests.compatibility.snapshot import RESEARCHER, take_snapshot, visit_dataset_pages
    from tests.utils.clients import PASSWORD
    from tests.utils.wait import wait_until

    installation = Installation(temp_directory / "home")
    installation.home.mkdir()
    (installation.home / "secret-key").write_text(SECRET_KEY)
    link, token = (installation.run_command(command, RESEARCHER) for command in ("invite", "token"))
    with installation.run_services("web", "short", "long", "sweep") as base_url:
        client = HttpClient(base_url, token)
        client.submit_form(urlsplit(link).path, password1=PASSWORD, password2=PASSWORD)
        erased = populate_installation(client, temp_directory / "generated")
        snapshot = take_snapshot(client)
        visit_dataset_pages(client, snapshot["Generated"])
        client.wait_for_all_jobs()
        with closing(sqlite3.connect(installation.home / "database/linky.sqlite3")) as database:
            wait_until(lambda: not database.execute("SELECT 1 FROM datasets_job WHERE NOT tidied").fetchall())
            (fixture_directory / "home/database").mkdir(parents=True)
            database.execute("VACUUM INTO ?", [str(fixture_directory / "home/database/linky.sqlite3")])
    installation.run_command("backup", fixture_directory / "backup")
    shutil.copytree(installation.home / "files", fixture_directory / "home/files")
    shutil.copy(installation.home / "secret-key", fixture_directory / "home")
    (fixture_directory / "holdings.json").write_text(
        json.dumps({"erased": erased, "datasets": snapshot}, indent=1) + "\n"
    )


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with TemporaryDirectory() as directory:
        generate_fixture(Path(directory, "fixture"), Path(directory))
        write_archive(Path(directory, "fixture"), sys.argv[1])
