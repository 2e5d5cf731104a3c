"""The generated inputs of the benchmarks. Both are seeded, and need no download."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Model:
    """An ONNX graph under construction. Each node has one output, which bears its name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(1)

    def node(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def weight(self, shape: tuple[int, ...], mean: float, spread: float) -> str:
        name = f"weight_{len(self.weights)}"
        values = self.random.uniform(mean - spread, mean + spread, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        product = self.node("MatMul", x, self.weight((inputs, outputs), 0, (3 / inputs) ** 0.5))
        return self.node("Add", product, self.weight((outputs,), 0, 0.1))

    def normalised_conv(self, x: str, inputs: int, outputs: int, size: int, stride: int) -> str:
        kernel = self.weight((outputs, inputs, size, size), 0, (3 / inputs) ** 0.5 / size)
        conv = self.node("Conv", x, kernel, strides=[stride] * 2, pads=[size // 2] * 4)
        statistics = [self.weight((outputs,), mean, 0.1) for mean in (1, 0, 0, 1)]
        return self.node("BatchNormalization", conv, *statistics)

    def save(self, path: Path, input_shape: list[int], output_shape: list[int]) -> Path:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)
        y = helper.make_tensor_value_info(self.nodes[-1].name, TensorProto.FLOAT, output_shape)
        graph = helper.make_graph(self.nodes, path.stem, [x], [y], self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), str(path))
        return path


def write_resnet50(path: Path) -> Path:
    """ResNet-50 v1.5 for one 224 x 224 image, with 25.6 million random weights."""
    model = Model()
    x = model.node("Relu", model.normalised_conv("x", 3, 64, 7, 2))
    x = model.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = model.node("Relu", model.normalised_conv(x, channels, width, 1, 1))
            y = model.node("Relu", model.normalised_conv(y, width, width, 3, stride))
            y = model.normalised_conv(y, width, 4 * width, 1, 1)
            if block == 0:
                x = model.normalised_conv(x, channels, 4 * width, 1, stride)
            x = model.node("Relu", model.node("Add", x, y))
            channels = 4 * width
    model.linear(model.node("Flatten", model.node("GlobalAveragePool", x)), channels, 1000)
    return model.save(path, [1, 3, 224, 224], [1, 1000])


def write_layers(path: Path, rows: int, depth: int) -> Path:
    """Feed-forward layers of a transformer. Their tile ops grow as rows times depth."""
    model, x, width = Model(), "x", 64
    for _ in range(depth):
        y = model.node("LayerNormalization", x, *(model.weight((width,), m, 0.1) for m in (1, 0)))
        y = model.node("Relu", model.linear(y, width, 2 * width))
        x = model.node("Add", x, model.linear(y, 2 * width, width))
    return model.save(path, [rows, width], [rows, width])
