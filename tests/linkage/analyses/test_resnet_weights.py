import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from safetensors.numpy import save

from linkage import InputError
from linkage.analyses.images.resnet import ResNet


class TruncatingHandler(BaseHTTPRequestHandler):
    """A model hub that closes each download before its first byte."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", "1000")
        self.end_headers()

    do_GET = do_HEAD


def test_an_interrupted_download_raises_an_input_error(tmp_path):
    with HTTPServer(("127.0.0.1", 0), TruncatingHandler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        # The hub's client reads its variables at import.
        environment = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
        }
        script = "from linkage.analyses.images.resnet import get_weights_path; get_weights_path('resnet18')"
        result = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True
        )
        server.shutdown()
    expected = "InputError: Cannot download timm/resnet18.a1_in1k (RemoteProtocolError). Try again"
    assert expected in result.stderr.splitlines()[-1]


def test_truncated_weights_raise_an_input_error(tmp_path, monkeypatch):
    monkeypatch.setenv("LINKY_MODELS", str(tmp_path))
    (tmp_path / "resnet18").mkdir()
    (tmp_path / "resnet18/model.safetensors").write_bytes(save({"conv1.weight": np.zeros(100)})[:-10])
    with pytest.raises(InputError, match="weights of resnet18 are truncated or corrupt"):
        ResNet("resnet18")
