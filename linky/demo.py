"""Create the demo: a synthetic dataset with several solutions, added through the regular services."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.utils.crypto import salted_hmac

import linkage
from accounts.models import Researcher, Workspace
from accounts.permissions import Role
from accounts.services.researchers import get_or_create_researcher
from accounts.services.workspaces import create_workspace
from datasets.models import Dataset, Job
from datasets.services.imports import upload_dataset
from linkage import METHODS
from linkage.analyses import ANALYSES
from linkage.synthetic import generate, shared_words
from linkage.utils.progress import ProgressCallback
from solutions.services.solutions import add_solution
from viz.services.analyses import start_analysis

USERNAME = "demo"
DATASET_NAME = "Demo"
# The baseline, the two methods that the Linky paper compares with it, and Linky's own method.
METHOD_NAMES = ("baseline", "ulink", "cnl", "fusion")


def create_demo(progress: ProgressCallback) -> tuple[str, str]:
    """Create the missing parts of the demo, and return the username and the password to display."""
    researcher = get_or_create_researcher(USERNAME)
    password = _initialize_password(researcher)
    membership = researcher.memberships.filter(role=Role.OWNER).first()
    workspace = membership.workspace if membership else create_workspace(researcher, DATASET_NAME)
    for job in workspace.jobs.filter(kind="import", state__in=Job.ACTIVE):
        _wait_for_job(job, progress)
    if not workspace.datasets.filter(synthetic=True, state=Dataset.State.READY).exists():
        _populate_workspace(researcher, workspace, progress)
    return USERNAME, password


def _initialize_password(researcher: Researcher) -> str:
    """Set the default password if `researcher` has none. Return it, or a placeholder if it was changed."""
    # Derived from the secret key, so it is unique to the installation and stable across restarts.
    password = salted_hmac("demo", USERNAME, algorithm="sha256").hexdigest()[:14]
    if not researcher.has_usable_password():
        researcher.set_password(password)
        researcher.save()
    elif not researcher.check_password(password):
        return "that you have set"
    return password


def _populate_workspace(researcher: Researcher, workspace: Workspace, progress: ProgressCallback) -> None:
    with TemporaryDirectory() as temp_directory:
        dataset_directory = Path(temp_directory, "demo")
        solution_path = Path(temp_directory, "shared-words.csv")
        generate(dataset_directory)
        archive_path = Path(shutil.make_archive(str(dataset_directory), "zip", dataset_directory))
        with archive_path.open("rb") as stream:
            import_job = upload_dataset(researcher, workspace, DATASET_NAME, File(stream))
        content = linkage.read_dataset(dataset_directory)
        shared_words(content).table(content).write_csv(solution_path)
        _wait_for_job(import_job, progress)
        dataset = Dataset.objects.get(jobs=import_job)
        jobs = [
            add_solution(researcher, dataset, name=METHODS[name].title, method=name) for name in METHOD_NAMES
        ]
        with solution_path.open("rb") as stream:
            description = "Ranks targets by the words that their posts and bios share with the source's."
            upload_job = add_solution(
                researcher, dataset, name="Shared words", description=description, file=File(stream)
            )
    jobs.append(upload_job)
    jobs.extend(start_analysis(researcher, dataset, name) for name in ANALYSES)
    for job in jobs:
        _wait_for_job(job, progress)


def _wait_for_job(job: Job, progress: ProgressCallback) -> None:
    while job.is_active:
        progress(job.progress, job.title)
        time.sleep(0.1)
        job.refresh_from_db()
    if job.error:
        raise linkage.InputError(f"Cannot create the demo. {job.error}")
