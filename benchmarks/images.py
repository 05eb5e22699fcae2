"""Image classification with the public core: `images.py mnist|cifar [test|validate] [seconds]`.

With `validate`, a fifth of the training images stands in for the test set. The supervised CKN and
the CNN each train for so many CPU seconds.
"""

import io
import itertools
import sys
import time
import zipfile

import numpy as np
import torch
from common import data_folder, print_header, print_row
from PIL import Image
from torch import nn
from torch.nn.functional import normalize, one_hot

from cknseq.core import (
    Exponential,
    GaussianPooling,
    Gradients,
    KernelLayer,
    KernelNetwork,
    Patches,
    Signal,
    fit_head,
    train_alternating,
)

SECONDS, BATCH, LABEL_SMOOTHING = 720, 64, 0.1


def mnist():
    data = np.load(data_folder() / "images/mnist_10000.npz")
    images = torch.tensor(data["images"]).view(-1, 1, 28, 28) / 255
    labels = torch.tensor(data["labels"]).long()
    return images[:8000], labels[:8000], images[8000:], labels[8000:]


def cifar(part: str):
    (path,) = data_folder().glob(f"images/cifar10_jpeg_{part}_*.zip")
    with zipfile.ZipFile(path) as archive:
        names = np.random.default_rng(0).permutation(
            [one for one in archive.namelist() if one.endswith(".jpg")]
        )
        pixels = np.stack(
            [Image.open(io.BytesIO(archive.read(name))).convert("RGB") for name in names]
        )
    labels = np.unique([name.split("/")[-2] for name in names], return_inverse=True)[1]
    return torch.tensor(pixels).permute(0, 3, 1, 2) / 255, torch.tensor(labels)


def augmented(images, labels):
    """Shifted and mirrored at random, with smoothed labels."""
    top, left = torch.randint(5, (2,)).tolist()
    batch = nn.functional.pad(images, (2,) * 4, "reflect")[..., top : top + 32, left : left + 32]
    batch = torch.where(torch.rand(len(batch), 1, 1, 1) < 0.5, batch, batch.flip(3))
    targets = one_hot(labels, 10) * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 10
    return batch.contiguous(memory_format=torch.channels_last), targets


def epoch(images, labels):
    return (
        augmented(images[rows], labels[rows]) for rows in torch.randperm(len(images)).split(BATCH)
    )


def batches(images, labels, start, seconds):
    """Epochs until so many CPU seconds after the start, with the fraction that has passed."""
    for epochs in itertools.count():
        for batch in epoch(images, labels):
            if (done := (time.process_time() - start) / seconds) >= 1:
                print(f"stopped in epoch {epochs + 1}", file=sys.stderr)
                return
            yield done, *batch


def with_mirror_images(model):
    return lambda images: model(images) + model(images.flip(3))


class Standardised(nn.Module):
    """A network's last map, at unit length in each position so that contrast does not count."""

    def __init__(self, network, width):
        super().__init__()
        self.network = network
        self.scaling = nn.BatchNorm1d(width, eps=1e-9, momentum=0.03, affine=False)

    def forward(self, images):
        return self.scaling(normalize(self.network(Signal(images)).values, eps=1e-20).flatten(1))


def supervised(images, labels, seconds):
    """Five layers, with patches of 3, 3, 1, 3 and 1 pixels a side."""
    start, wide, narrow = time.process_time(), Exponential(0.55), Exponential(0.45)
    network = KernelNetwork(
        Patches(3, (3, 3), whiten=0.1),
        *(KernelLayer(27, 32, (1, 1), wide), GaussianPooling(2, 0.7)),
        *(KernelLayer(32, 64, (3, 3), narrow), GaussianPooling(2, 0.7)),
        KernelLayer(64, 64, (1, 1), wide),
        *(KernelLayer(64, 128, (3, 3), narrow), GaussianPooling(2, 0.8)),
        KernelLayer(128, 128, (1, 1), wide),
    )
    network.fit_anchors(Signal(images[:500]))
    model = Standardised(network, 128 * 9)
    steps = batches(images, labels, start, seconds)
    head = train_alternating(
        model, steps, lambda: epoch(images, labels), "multiclass", 0.003, rate=0.025
    )
    return with_mirror_images(nn.Sequential(model, head))


def cnn(images, labels, seconds):
    """The same widths and patches, with batch normalisation, max pooling and ReLU, under AdamW."""

    def block(channels, filters, size):
        convolution = nn.Conv2d(channels, filters, size, padding=size // 2, bias=False)
        pooling = nn.MaxPool2d(2) if size > 1 else nn.Identity()
        return nn.Sequential(convolution, nn.BatchNorm2d(filters), pooling, nn.ReLU())

    shapes = (3, 32, 3), (32, 64, 3), (64, 64, 1), (64, 128, 3), (128, 128, 1)
    model = nn.Sequential(*(block(*one) for one in shapes), nn.Flatten(), nn.Linear(2048, 10))
    model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.2)
    for done, batch, targets in batches(images, labels, time.process_time(), seconds):
        optimiser.param_groups[0]["lr"] = 0.004 * min(
            20 * done + 0.01, (1 + np.cos(np.pi * done)) / 2
        )
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), targets).backward()
        optimiser.step()
    return with_mirror_images(model.eval())


def digits(images, labels, _):
    """K-means layers on gradients, and ridge regression."""
    first, second = (
        KernelLayer(2, 12, (1, 1), Exponential(0.5)),
        KernelLayer(12, 256, (3, 3), Exponential(0.6)),
    )
    network = KernelNetwork(Gradients(), first, GaussianPooling(2), second, GaussianPooling(3))
    network.fit_anchors(Signal(images[:1500]))

    def features(values):
        return normalize(network.features(Signal(values)))

    head = fit_head(features(images), one_hot(labels), "squared", ridge=1e-6)
    return lambda values: head(features(values))


def photographs(images, labels, _):
    """K-means layers on whitened patches, pooled over mirror images, under an exact last kernel."""
    first, second = (
        KernelLayer(48, 128, (1, 1), Exponential(0.6)),
        KernelLayer(128, 512, (2, 2), Exponential(0.7)),
    )
    network = KernelNetwork(
        Patches(3, (4, 4), whiten=0.1), first, GaussianPooling(3), second, GaussianPooling(4)
    )
    network.fit_anchors(Signal(images[:1000]))

    def features(values):
        views = (network.features(Signal(one)) for one in (values, values.flip(3)))
        return normalize(sum(one.sign() * one.abs().sqrt() for one in views))

    known, kernel = features(images), Exponential(1.0)
    known = normalize(known - (mean := known.mean(0)))
    gram = kernel(known @ known.T)
    gram.diagonal().add_(0.05)
    weights = torch.cholesky_solve(one_hot(labels) - 0.1, torch.linalg.cholesky(gram))
    return lambda values: kernel(normalize(features(values) - mean) @ known.T) @ weights


METHODS = {
    "mnist": {"unsupervised CKN": digits},
    "cifar": {"unsupervised CKN": photographs, "supervised CKN": supervised, "CNN": cnn},
}


def main(name: str, mode: str = "test", seconds: float | str = SECONDS) -> None:
    torch.set_num_threads(1)
    images, labels, *test = mnist() if name == "mnist" else (*cifar("train"), *cifar("test"))
    if mode == "validate":
        cut = len(images) * 4 // 5
        images, labels, test = images[:cut], labels[:cut], (images[cut:], labels[cut:])
    print_header(name, f"{mode} error", "training, CPU s")
    for title, method in METHODS[name].items():
        torch.manual_seed(0)
        start = time.process_time()
        classify = method(images, labels, float(seconds))
        spent = time.process_time() - start
        with torch.no_grad():
            guesses = torch.cat([classify(part).argmax(1) for part in test[0].split(500)])
        print_row(title, f"{(guesses != test[1]).float().mean():.2%}", round(spent))


if __name__ == "__main__":
    main(*sys.argv[1:])
