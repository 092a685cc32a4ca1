"""Finding the services' programs, or installing them from conda-forge."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

PACKAGES = ("postgresql", "redis-server", "opensearch=3.5.0", "seaweedfs", "docker-compose")
DEFAULT_PREFIX = Path(__file__).resolve().parents[2] / ".services" / "programs"
NO_MICROMAMBA = f"""\
The service tests need micromamba (https://mamba.readthedocs.io) on the PATH. Or install these from
conda-forge yourself, and set LINKY_TEST_PROGRAMS to that environment's directory: {" ".join(PACKAGES)}"""


def find_or_install_programs(temp_directory):
    if configured_prefix := os.environ.get("LINKY_TEST_PROGRAMS"):
        prefix = Path(configured_prefix).resolve()
    elif os.geteuid() == 0 and not _is_traversable_by_all(DEFAULT_PREFIX.parents[1]):
        # Under root the services run as nobody, who could not reach them in this checkout.
        prefix = _install_programs(temp_directory / "programs")
    else:
        prefix = (
            DEFAULT_PREFIX if _get_marker_path(DEFAULT_PREFIX).exists() else _install_programs(DEFAULT_PREFIX)
        )
    # OpenSearch does not start without this directory, and its package lacks it.
    (prefix / "libexec/opensearch/plugins").mkdir(exist_ok=True)
    return prefix


def _install_programs(prefix):
    if not shutil.which("micromamba"):
        sys.exit(NO_MICROMAMBA)
    print(f"Installing {', '.join(PACKAGES)} into {prefix}", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "--channel", "conda-forge"]
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *channel, *PACKAGES]
    subprocess.run(command, check=True, umask=0o022)
    _get_marker_path(prefix).touch()
    return prefix


def _get_marker_path(prefix):
    return prefix / f".installed-{'-'.join(PACKAGES)}"


def _is_traversable_by_all(directory):
    return all(path.stat().st_mode & stat.S_IXOTH for path in (directory, *directory.parents))
