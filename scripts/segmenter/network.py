"""The segmenter: a small U-Net, and the arithmetic that makes its inputs."""

import copy
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from mfcli.background import bands
from mfcli.separation.segmentation.network import INPUTS, OBJECT
from mfcli.separation.segmentation.statistics import Plane

_FEATURES = 32
# Real objects are less like the rendered ones than real backgrounds are, and would be cut short.
_REAL_FOOTAGE_BIAS = 0.4
_LAPLACIAN = torch.tensor([[[[0, 1, 0], [1, -4, 1], [0, 1, 0]]]]) / 8
_ACROSS = torch.tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
_SOBEL = torch.stack([_ACROSS, _ACROSS.T] * 2)[:, None]
# What the planes of logarithms usually hold, so that they enter the network around 0.
_USUAL_LOGS = (1.2, 0.5, 1.8, 0.7, 0.7, 1.8, 0.7, 1.6, 3.4, -0.3, 3.4, 0.5)


def features(frame: Tensor, background: Tensor, previous: Tensor, statistics: Tensor) -> Tensor:
    """Differences in units of the pixel's noise or the scene's contrast, and the statistics."""
    logs, detail_noise, u_slope, v_slope, mean, black = statistics.split([12, 1, 1, 1, 1, 1], 1)
    sizes = logs[:, : Plane.SUPPORT].exp().split(1, 1)
    noise, chroma_noise, lowest, _, _, highest, _, motion, contrast = sizes
    luma, u, v, *detail = frame.split(1, 1)
    old_luma, old_u, old_v, *old_detail = background.split(1, 1)
    difference = frame - background
    residual, du, dv, *new_detail = difference.split(1, 1)
    synthesis = torch.from_numpy(bands.SYNTHESIS[:4, :, None, None])
    change, ratio = luma - previous, residual / ((old_luma - black).abs() + 10)
    unit, spread = 1 / contrast, 2 / (lowest + highest)
    # A shadow scales the texture under it, and does so evenly.
    relit_detail = (new - ratio * old for new, old in zip(new_detail, old_detail, strict=True))
    light = functional.softsign(2 * ratio)
    # An object's outline is in the frame, and a ghost's in the background.
    slopes = functional.conv2d(torch.cat([luma, old_luma], 1), _SOBEL, padding=1, groups=2).split(
        1, 1
    )
    new_slope, old_slope = _length(*slopes[:2]), _length(*slopes[2:])
    planes = [
        functional.conv2d(difference, 2 * synthesis) * unit,
        residual / (4 * noise),
        _length(du - u_slope * residual, dv - v_slope * residual) / (4 * chroma_noise),
        (new_slope - old_slope) / (residual.abs() / 4 + 2 * noise),
        2 * ratio,
        _length(du - ratio * old_u, dv - ratio * old_v) / 8,  # the hue, whatever the light
        _length(*relit_detail) / (3 * detail_noise),
        30 * functional.conv2d(light, _LAPLACIAN, padding=1).abs(),
        torch.maximum(residual - highest, -residual - lowest) * spread,
        (luma - mean) * unit / 2,
        (old_luma - mean) * unit / 2,
        2 * change * unit,
        change.abs() / (2 * motion),
        u / 16,
        v / 16,
        5 * _length(*detail) * unit,
        5 * _length(*old_detail) * unit,
    ]
    usual = torch.tensor(_USUAL_LOGS)[:, None, None]
    return torch.cat([functional.softsign(torch.cat(planes, 1)), logs - usual], 1)


def _length(first: Tensor, *others: Tensor) -> Tensor:
    return sum((each * each for each in others), first * first).sqrt()


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    nn.init.zeros_(convolution.bias)
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.convolution(x).add_(x).relu_()


class UNet(nn.Module):
    """Four halvings, with additive skips. Channels come in sixteens, as onnxruntime packs them."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                _layer(_FEATURES, 16, 1),
                _layer(16, 32, stride=2),
                nn.Sequential(_layer(32, 48, stride=2), _Residual(48)),
                nn.Sequential(_layer(48, 64, stride=2), _Residual(64)),
                nn.Sequential(_layer(64, 64, stride=2), _Residual(64), _Residual(64)),
            ]
        )
        self.up = nn.ModuleList(
            [
                _layer(64, 64, 1),
                nn.Sequential(_Residual(64), _layer(64, 48)),
                _layer(48, 32),
                _layer(32, 16),
            ]
        )
        self.head = nn.Sequential(_layer(16, 16, groups=16), _layer(16, 16, 1), nn.Conv2d(16, 6, 1))
        nn.init.dirac_(self.head[0][0].weight, groups=16)
        nn.init.zeros_(self.head[-1].weight)
        nn.init.constant_(self.head[-1].bias, -2)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            x = layer(x)
            skips.append(x)
        for layer, skip in zip(self.up, skips[-2::-1], strict=True):
            x = functional.interpolate(layer(x), scale_factor=2.0)
            if skip.shape[1] > 32:  # sides are multiples of 4, so only deep levels can be odd
                x = x[:, :, : skip.shape[2], : skip.shape[3]]
            x = x.add_(skip)
        return self.head(x)


class _Exported(nn.Module):
    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()
        with torch.no_grad():
            self.network.head[-1].bias[OBJECT] += _REAL_FOOTAGE_BIAS

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network(features(*inputs))


def export(network: UNet, path: Path) -> None:
    """Write ONNX for frames of any size, with the weights stored as float16."""
    channels = dict(zip(INPUTS, (bands.COUNT, bands.COUNT, 1, len(Plane)), strict=True))
    inputs = tuple(torch.ones(1, count, 60, 84) for count in channels.values())
    axes = {name: {2: "height", 3: "width"} for name in (*channels, "logits")}
    file = io.BytesIO()
    names = {"input_names": list(channels), "output_names": ["logits"], "dynamic_axes": axes}
    torch.onnx.export(_Exported(network), inputs, file, dynamo=False, opset_version=17, **names)
    model = onnx.load_from_string(file.getvalue())
    for weights in model.graph.initializer:
        name, values = weights.name, onnx.numpy_helper.to_array(weights)
        if values.dtype == np.float32:
            weights.CopyFrom(onnx.numpy_helper.from_array(values.astype("f2"), f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, path)
