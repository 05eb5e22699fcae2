"""Super-resolution ×2 with the public core: `super_resolution.py [test|validate] [seconds]`.

A network regresses what bicubic interpolation misses. PSNR is of the luminance, without a rim of
two pixels. With `validate`, every tenth training image stands in for Set5.
"""

import sys
import time

import numpy as np
import torch
from common import data_folder, print_header, print_row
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

SECONDS, BATCH, CROP, FILTERS = 1200, 8, 24, 64
RIM = 4  # The pixels that the network's patches take off each side.


def resized(image: np.ndarray, factor: float) -> np.ndarray:
    size = int(image.shape[1] * factor), int(image.shape[0] * factor)
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def load(path) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The luminance of ITU-R BT.601 in 8 bits: at half size, interpolated from that, and true."""
    pixels = np.array(Image.open(path).convert("RGB"))
    true = np.rint(16 + pixels @ np.array([65.481, 128.553, 24.966]) / 255).astype(np.float32)
    true = true[: len(true) // 2 * 2, : true.shape[1] // 2 * 2]
    small = np.rint(resized(true, 0.5))
    return tuple(torch.tensor(one)[None] for one in (small, resized(small, 2), true))


def psnr(found: torch.Tensor, true: torch.Tensor) -> float:
    errors = (found.round().clamp(0, 255) - true)[:, 2:-2, 2:-2]
    return float(10 * torch.log10(255**2 / errors.square().mean()))


def crops(pairs, count: int):
    """Small images, turned at random, and the four missing parts under each inner pixel."""
    areas = torch.tensor([float(pair[0].numel()) for pair in pairs])
    chosen = []
    for row in torch.multinomial(areas, count, replacement=True).tolist():
        small, missing = pairs[row]
        top, left = (int(torch.randint(size - CROP + 1, ())) for size in small.shape[1:])
        both = (
            small[:, top : top + CROP, left : left + CROP],
            missing[:, 2 * top : 2 * (top + CROP), 2 * left : 2 * (left + CROP)],
        )
        turns, mirrors = int(torch.randint(4, ())), [2] * int(torch.randint(2, ()))
        chosen.append([one.rot90(turns, (1, 2)).flip(mirrors) for one in both])
    inputs, targets = map(torch.stack, zip(*chosen, strict=True))
    return inputs, by_pixel(nn.functional.pixel_unshuffle(targets, 2)[..., RIM:-RIM, RIM:-RIM])


def by_pixel(maps: torch.Tensor) -> torch.Tensor:
    return maps.movedim(1, -1).flatten(0, 2)


class PixelFeatures(KernelNetwork):
    def forward(self, images):
        return by_pixel(super().forward(Signal(images)).values)


def train(examples, seconds: float):
    """Gives a function from a small image to what its interpolation misses."""
    pairs = [
        (small, true - smooth) for small, smooth, true in examples if min(small.shape[1:]) >= CROP
    ]
    kernel, start = Exponential(0.55), time.process_time()
    model = PixelFeatures(
        Patches(1, (5, 5), whiten=0.3),
        KernelLayer(25, FILTERS, (1, 1), kernel),
        *(KernelLayer(FILTERS, FILTERS, (3, 3), kernel) for _ in range(2)),
    )
    model.fit_anchors(Signal(crops(pairs, 300)[0]))
    model.to(memory_format=torch.channels_last)

    def batches():
        while (done := (time.process_time() - start) / seconds) < 1:
            yield done, *crops(pairs, BATCH)

    def sample():
        return (crops(pairs, BATCH) for _ in range(250))

    head = train_alternating(model, batches(), sample, "squared", 1e-4, rate=0.02, head_rate=0.01)

    def missing(small):
        parts = head(model(nn.functional.pad(small[None], (RIM,) * 4, "replicate")))
        return nn.functional.pixel_shuffle(parts.T.unflatten(1, small.shape[1:]), 2)

    return missing


def main(mode: str = "test", seconds: float | str = SECONDS) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    files = sorted(data_folder().glob("images/sr/Train/*.png"))
    tests = (
        files[::10] if mode == "validate" else sorted(data_folder().glob("images/sr/Set5/*.png"))
    )
    missing, rows = train([load(path) for path in files if path not in tests], float(seconds)), []
    print(f"{time.process_time():.0f} CPU s")
    print_header("image", "bicubic, dB", "CKN, dB")
    for path in tests:
        small, smooth, true = load(path)
        with torch.no_grad():
            rows.append([psnr(smooth, true), psnr(smooth + missing(small), true)])
        print_row(path.stem.removesuffix("_GT"), *(f"{one:.2f}" for one in rows[-1]))
    print_row("mean", *(f"{one:.2f}" for one in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
