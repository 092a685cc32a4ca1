"""Run a pretrained ResNet on ONNX Runtime. The graph is built from the published weights, without PyTorch."""

import errno
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from linkage.analyses.images.parameters import MODELS
from linkage.exceptions import InputError
from linkage.io.formats.images import load_oriented_image
from linkage.utils.arrays import Array

try:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from onnx import TensorProto, helper, numpy_helper
    from safetensors import SafetensorError
    from safetensors.numpy import load_file
except ImportError:
    raise InputError(
        "A ResNet encoder requires the extra 'resnet'. In Linky's directory, run: pip install '.[resnet]'"
    ) from None

_INPUT_SIZE = 224
_CROP_FRACTION = 0.95
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)
_WEIGHTS_FILENAME = "model.safetensors"


def get_weights_path(name: str) -> Path:
    """Return the weights of the model `name`, from LINKY_MODELS if it is set and otherwise from the hub."""
    if directory := os.environ.get("LINKY_MODELS"):
        path = Path(directory, name, _WEIGHTS_FILENAME)
        if not path.is_file():
            raise InputError(f"The directory LINKY_MODELS has no {name}/{_WEIGHTS_FILENAME}.")
        return path
    try:
        return Path(hf_hub_download(MODELS[name], _WEIGHTS_FILENAME))
    except Exception as error:
        # The hub's HTTP and Xet transports raise exceptions that have no common base class.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"Cannot download {MODELS[name]} ({type(error).__name__}). "
            f"Try again, or set LINKY_MODELS to a directory that contains {name}/{_WEIGHTS_FILENAME}."
        ) from error


def load_pixels(path: Path) -> Array | None:
    """Return the image at `path`, preprocessed as in training and channels first, or None if unreadable."""
    image = load_oriented_image(path, "RGB", 2 * _INPUT_SIZE)
    if image is None:
        return None
    size = (_INPUT_SIZE, _INPUT_SIZE)
    cropped = ImageOps.fit(image, size, Image.Resampling.BICUBIC, bleed=(1 - _CROP_FRACTION) / 2)
    return ((np.asarray(cropped, np.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_STD).transpose(2, 0, 1)


class ResNet:
    """The feature extractor of the model `name`. Its `digest` identifies the weights in cache file names."""

    def __init__(self, name: str) -> None:
        path = get_weights_path(name)
        with path.open("rb") as stream:
            self.digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        onnxruntime.disable_telemetry_events()
        try:
            weights = load_file(path)
        except SafetensorError as error:
            raise InputError(f"The weights of {name} are truncated or corrupt ({error}).") from None
        model = _GraphBuilder(weights).build_model()
        self._session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])

    def encode_batch(self, batch: list[Array]) -> Array:
        """Return the output of the global pooling layer for each result of `load_pixels` in `batch`."""
        return self._session.run(None, {"pixels": np.stack(batch)})[0]


class _GraphBuilder:
    """Builds the ONNX graph, inferring the blocks and their depth from the names in `weights`.

    Each `_add_*` method appends nodes and returns the name of their output tensor.
    """

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []

    def build_model(self) -> bytes:
        """Return the serialized ONNX model."""
        tensor = self._add_node("Relu", self._add_convolution("pixels", "conv1", "bn1", 2))
        tensor = self._add_node("MaxPool", tensor, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        blocks = {tuple(name.split(".")[:2]) for name in self.weights if name.startswith("layer")}
        for layer, index in sorted(blocks, key=lambda block: (block[0], int(block[1]))):
            stride = 2 if index == "0" and layer != "layer1" else 1
            tensor = self._add_residual_block(tensor, f"{layer}.{index}", stride)
        tensor = self._add_node("Flatten", self._add_node("GlobalAveragePool", tensor))
        input_names = {name for node in self.nodes for name in node.input}
        input_shape: list[str | int] = ["batch", 3, _INPUT_SIZE, _INPUT_SIZE]
        graph = helper.make_graph(
            self.nodes,
            "resnet",
            [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(tensor, TensorProto.FLOAT, None)],
            [
                numpy_helper.from_array(array, name)
                for name, array in self.weights.items()
                if name in input_names
            ],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return model.SerializeToString()

    def _add_residual_block(self, tensor: str, name: str, stride: int) -> str:
        shortcut = tensor
        depth = 3 if f"{name}.conv3.weight" in self.weights else 2
        for number in range(1, depth + 1):
            layer_stride = stride if number == depth - 1 else 1
            tensor = self._add_convolution(tensor, f"{name}.conv{number}", f"{name}.bn{number}", layer_stride)
            if number < depth:
                tensor = self._add_node("Relu", tensor)
        if f"{name}.downsample.0.weight" in self.weights:
            shortcut = self._add_convolution(shortcut, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self._add_node("Relu", self._add_node("Add", tensor, shortcut))

    def _add_convolution(self, tensor: str, conv_name: str, norm_name: str, stride: int) -> str:
        """Add the convolution `conv_name`, followed by the batch normalization `norm_name`."""
        padding = self.weights[f"{conv_name}.weight"].shape[-1] // 2
        tensor = self._add_node(
            "Conv", tensor, f"{conv_name}.weight", strides=[stride] * 2, pads=[padding] * 4
        )
        norm_inputs = (f"{norm_name}.{name}" for name in ("weight", "bias", "running_mean", "running_var"))
        return self._add_node("BatchNormalization", tensor, *norm_inputs)

    def _add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
