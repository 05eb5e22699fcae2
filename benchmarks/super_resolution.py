"""Super-resolution ×2 with the core: `super_resolution.py [test|validate] [cpu|cuda] [NAME=VALUE]`.

A network regresses what bicubic interpolation misses. PSNR is of the luminance, without a rim of
two pixels. With `validate`, every tenth training image stands in for Set5.
"""

import sys
import time
from dataclasses import dataclass, replace

import numpy as np
import torch
from common import data_folder, options_from, print_header, print_row
from PIL import Image
from torch import nn

from cknseq.core import (
    Exponential,
    KernelLayer,
    KernelNetwork,
    Patches,
    Signal,
    train_alternating,
)


@dataclass(frozen=True)
class Recipe:
    """`zooms` are the sizes at which each training image is seen."""

    seconds: float = 1200
    layers: int = 3
    filters: int = 64
    batch: int = 8
    crop: int = 24
    zooms: tuple[float, ...] = (1,)
    sigma: float = 0.55
    ridge: float = 1e-4
    rate: float = 0.02
    head_rate: float = 0.01
    tf32: bool = True

    @property
    def rim(self) -> int:
        """The pixels that the network's patches take off each side."""
        return self.layers + 1


RECIPES = {
    "cpu": Recipe(),
    "cuda": Recipe(540, layers=6, filters=128, batch=64, crop=40, zooms=(1, 0.9, 0.8, 0.7, 0.6)),
}


def resized(image: np.ndarray, factor: float) -> np.ndarray:
    size = int(image.shape[1] * factor), int(image.shape[0] * factor)
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def load(path, zoom: float = 1) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The luminance of ITU-R BT.601 in 8 bits: at half size, interpolated from that, and true."""
    pixels = np.array(Image.open(path).convert("RGB"))
    true = np.rint(16 + pixels @ np.array([65.481, 128.553, 24.966]) / 255).astype(np.float32)
    true = np.rint(resized(true, zoom))
    true = true[: len(true) // 2 * 2, : true.shape[1] // 2 * 2]
    small = np.rint(resized(true, 0.5))
    return tuple(torch.tensor(one)[None] for one in (small, resized(small, 2), true))


def psnr(found: torch.Tensor, true: torch.Tensor) -> float:
    errors = (found.round().clamp(0, 255) - true)[:, 2:-2, 2:-2]
    return float(10 * torch.log10(255**2 / errors.square().mean()))


class Crops:
    """Random crops of the small images, with the four missing parts under each inner pixel."""

    def __init__(self, examples, recipe: Recipe, device: str) -> None:
        maps = [
            torch.cat([small, nn.functional.pixel_unshuffle(true - smooth, 2)])
            for small, smooth, true in examples
            if min(small.shape[1:]) >= recipe.crop
        ]
        self.recipe, self.pixels = recipe, torch.cat([m.flatten(1) for m in maps], 1).to(device)
        self.shapes = torch.tensor([image.shape[1:] for image in maps], device=device)
        self.areas = self.shapes.prod(1)

    def draw(self, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Each eighth of them is turned and mirrored in its own way."""
        crop, rim, device = self.recipe.crop, self.recipe.rim, self.pixels.device
        images = torch.multinomial(self.areas.float(), count, replacement=True)
        corners = (torch.rand(count, 2, device=device) * (self.shapes[images] - crop + 1)).long()
        rows, columns = (corners[..., None] + torch.arange(crop, device=device)).unbind(1)
        firsts = (self.areas.cumsum(0) - self.areas)[images, None] + rows * self.shapes[images, 1:]
        maps = self.pixels[:, firsts[..., None] + columns[:, None]].movedim(0, 1)
        small, missing = map(turned, (maps[:, :1], nn.functional.pixel_shuffle(maps[:, 1:], 2)))
        return small, by_pixel(nn.functional.pixel_unshuffle(missing, 2)[..., rim:-rim, rim:-rim])


def turned(images: torch.Tensor) -> torch.Tensor:
    parts = enumerate(images.chunk(8))
    return torch.cat([part.rot90(way, (2, 3)).flip([3] * (way // 4)) for way, part in parts])


def by_pixel(maps: torch.Tensor) -> torch.Tensor:
    return maps.movedim(1, -1).flatten(0, 2)


class PixelFeatures(KernelNetwork):
    def forward(self, images):
        return by_pixel(super().forward(Signal(images)).values)


def train(examples, recipe: Recipe, device: str):
    """Gives a function from a small image to what its interpolation misses."""
    crops, kernel, filters = (
        Crops(examples, recipe, device),
        Exponential(recipe.sigma),
        recipe.filters,
    )
    model = PixelFeatures(
        Patches(1, (5, 5), whiten=0.3),
        KernelLayer(25, filters, (1, 1), kernel),
        *(KernelLayer(filters, filters, (3, 3), kernel) for _ in range(recipe.layers - 1)),
    ).to(device)
    clock = time.process_time if device == "cpu" else time.perf_counter
    start = clock()
    model.fit_anchors(Signal(crops.draw(300)[0]))
    model.to(memory_format=torch.channels_last)

    def batches():
        steps = 0
        while (done := (clock() - start) / recipe.seconds) < 1:
            steps += 1
            yield done, *crops.draw(recipe.batch)
        print(f"{steps:,} steps in {clock() - start:.0f} s")

    def sample():
        return (crops.draw(recipe.batch) for _ in range(2000 // recipe.batch))

    head = train_alternating(
        model, batches(), sample, "squared", recipe.ridge, recipe.rate, recipe.head_rate
    )

    def missing(small):
        padded = nn.functional.pad(small[None].to(device), (recipe.rim,) * 4, "replicate")
        parts = head(model(padded)).cpu()
        return nn.functional.pixel_shuffle(parts.T.unflatten(1, small.shape[1:]), 2)

    return missing


def main(mode: str = "test", device: str = "cpu", *settings: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    recipe = replace(RECIPES[device], **options_from(list(settings)))
    torch.backends.cudnn.allow_tf32 = recipe.tf32
    files = sorted(data_folder().glob("images/sr/Train/*.png"))
    tests = (
        files[::10] if mode == "validate" else sorted(data_folder().glob("images/sr/Set5/*.png"))
    )
    examples = [load(path, zoom) for path in files if path not in tests for zoom in recipe.zooms]
    missing, rows = train(examples, recipe, device), []
    print_header("image", "bicubic, dB", "CKN, dB")
    for path in tests:
        small, smooth, true = load(path)
        with torch.no_grad():
            rows.append([psnr(smooth, true), psnr(smooth + missing(small), true)])
        print_row(path.stem.removesuffix("_GT"), *(f"{one:.2f}" for one in rows[-1]))
    print_row("mean", *(f"{one:.2f}" for one in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
