"""Writes DINOv2-small's first blocks as an ONNX graph, straight from the published weights.

`python -m ipos.photos.export OUT.onnx` makes the file that a deployment ships.
"""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from ipos.arrays import Array
from ipos.errors import SetupError
from ipos.photos.dinov2 import BLOCKS, PATCH, REPOSITORY, REVISION, WIDTH
from ipos.saving import replacing

HEADS = 6
TRAINED_GRID = 37  # patches a side at the 518 px that the model was trained on
PIXEL_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
PIXEL_STD = np.array([0.229, 0.224, 0.225], np.float32)
WEIGHT_LEVELS = 63  # 7 bits: full int8 weights overflow AVX2's 16-bit sums on processors without VNNI
WEIGHTS_FILE = "model.safetensors"
CONTRIB = "com.microsoft"  # ONNX Runtime's fused kernels


class _Graph:
    def __init__(self, weights: dict[str, Array], quantised: bool) -> None:
        self.weights, self.quantised = weights, quantised
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array, **attributes: object) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))  # type: ignore[arg-type]
        return output

    def _constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def layer(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """`weight` is (outputs, inputs), as PyTorch stores it."""
        if not self.quantised:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        step = np.abs(weight).max(axis=1) / WEIGHT_LEVELS + np.float32(1e-12)
        levels = np.round(weight.T / step).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, levels, step, "", bias, domain=CONTRIB)

    def norm_then_linears(self, x: str, norm: str, *layers: str) -> list[str]:
        """The norm's gain moves into the weights, which leaves activations that quantise well."""
        gain, shift = self.layer(norm)
        normal = self.op("LayerNormalization", x, np.ones_like(gain), epsilon=1e-6)
        return [
            self.linear(normal, weight * gain, bias + weight @ shift)
            for weight, bias in map(self.layer, layers)
        ]

    def add_scaled(self, x: str, branch: str, layer: str, scale: str) -> str:
        (weight, bias), gain = self.layer(layer), self.weights[scale]
        return self.op("Add", x, self.linear(branch, weight * gain[:, None], bias * gain))

    def embed(self, pixels: str) -> str:
        """(1, 3, height, width) in 0..255 to (1, 1 + patches, WIDTH)."""
        weight, bias = self.layer("embeddings.patch_embeddings.projection")
        weight = weight / PIXEL_STD[:, None, None]
        bias = bias - (weight * PIXEL_MEAN[:, None, None]).sum(axis=(1, 2, 3))
        patches = self.op("Conv", pixels, weight / 255, bias, strides=[PATCH, PATCH])
        positions = self.weights["embeddings.position_embeddings"]
        # Bicubic resizing of the positions as two small products: Resize itself is far slower.
        trained = positions[0, 1:].reshape(TRAINED_GRID, -1)
        by_row = self.op("MatMul", self._bicubic(patches, axis=2), trained)
        by_row = self.op("Reshape", by_row, np.array([-1, TRAINED_GRID, WIDTH]))
        fitted = self.op("MatMul", self._bicubic(patches, axis=3), by_row)
        grid = self.op("Add", self.op("Transpose", patches, perm=[0, 2, 3, 1]), fitted)
        first = self.weights["embeddings.cls_token"] + positions[:, :1]
        return self.op("Concat", first, self.op("Reshape", grid, np.array([1, -1, WIDTH])), axis=1)

    def _bicubic(self, patches: str, axis: int) -> str:
        """The matrix that resamples TRAINED_GRID values to the length of that axis of `patches`."""
        length = self.op("Shape", patches, start=axis, end=axis + 1)
        shape = self.op("Concat", length, np.array([TRAINED_GRID]), axis=0)
        return self.op("Resize", np.eye(TRAINED_GRID, dtype=np.float32), "", "", shape, mode="cubic")

    def block(self, x: str, name: str) -> str:
        heads = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
        projected = self.norm_then_linears(x, f"{name}.norm1", *heads)
        attended = self.op("MultiHeadAttention", *projected, num_heads=HEADS, domain=CONTRIB)
        x = self.add_scaled(x, attended, f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1")
        (hidden,) = self.norm_then_linears(x, f"{name}.norm2", f"{name}.mlp.fc1")
        active = self.op("Gelu", hidden, domain=CONTRIB)
        return self.add_scaled(x, active, f"{name}.mlp.fc2", f"{name}.layer_scale2.lambda1")


def build_graph(weights: Path, blocks: int = BLOCKS, quantised: bool = True) -> bytes:
    """A model from `pixels` to the `tokens` after `blocks` blocks, class token first."""
    graph = _Graph(load_file(weights), quantised)
    x = graph.embed("pixels")
    for number in range(blocks):
        x = graph.block(x, f"encoder.layer.{number}")
    pixels = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, "height", "width"])
    tokens = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "tokens", WIDTH])
    body = helper.make_graph(graph.nodes, "dinov2", [pixels], [tokens], graph.constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(CONTRIB, 1)]
    return helper.make_model(body, opset_imports=opsets, ir_version=9).SerializeToString()


def find_weights() -> Path:
    """From the folder that IPOS_MODEL names, or else from the hub at the pinned revision."""
    if folder := os.environ.get("IPOS_MODEL"):
        if not Path(folder, WEIGHTS_FILE).is_file():
            raise SetupError(f"IPOS_MODEL: {folder} holds no {WEIGHTS_FILE}")
        return Path(folder, WEIGHTS_FILE)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_FILE, revision=REVISION))
    except OSError as error:
        raise SetupError(
            f"cannot download {REPOSITORY}; set IPOS_MODEL to a folder with its {WEIGHTS_FILE} ({error})"
        ) from error


def export(out: Path) -> None:
    """Safe to run from several processes at once."""
    out.parent.mkdir(parents=True, exist_ok=True)
    graph = build_graph(find_weights())
    with replacing(out) as partial:
        partial.write_bytes(graph)


if __name__ == "__main__":
    export(Path(sys.argv[1]))
