"""Copy the pinned browser libraries from npm into the package when it is built."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VENDORED_FILES = {
    "d3/dist/d3.min.js": "d3.min.js",
    "d3/LICENSE": "d3.LICENSE.txt",
    "d3-cloud/build/d3-cloud.js": "d3-cloud.js",
    "d3-cloud/LICENSE": "d3-cloud.LICENSE.txt",
}


class VendorLibrariesHook(BuildHookInterface):
    """Installs the locked npm packages, and copies VENDORED_FILES into linky/static/vendor."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("npm"):
            raise RuntimeError("Building Linky needs Node.js 26, whose npm fetches the browser libraries.")
        root = Path(self.root)
        vendor_directory = root / "linky/static/vendor"
        vendor_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as temp_directory:
            for manifest in ("package.json", "package-lock.json"):
                shutil.copy(root / manifest, temp_directory)
            options = ["--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "ci", *options], cwd=temp_directory, check=True)
            for package_path, name in VENDORED_FILES.items():
                shutil.copy(Path(temp_directory, "node_modules", package_path), vendor_directory / name)
