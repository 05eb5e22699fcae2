"""Small, naive tools for the tests."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from cknseq.datasets.reading import read_dataset
from cknseq.formats.sequence_file import Reader, read_sequences
from cknseq.model.network import Model
from cknseq.options import TrainingOptions
from cknseq.training.plan import make_plan

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "data/simulated_peaks.fa"
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "N": "ACGT"}


def plan_for(positives, negatives=None, **options):
    datasets = {"task": read_dataset(positives, negatives)}
    return make_plan(datasets, TrainingOptions(**options), Reader(), None)


def encode(strings):
    return read_sequences(strings).sequences


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def random_dna(rng, length, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


def planted(rng, count, words, length=80):
    """Random sequences; `words` gives each word's share, and each word has its own stretch."""
    sequences, room = [], length // max(len(words), 1)
    for _ in range(count):
        text = random_dna(rng, length)
        for slot, (word, share) in enumerate(words.items()):
            if rng.random() < share:
                site = "".join(rng.choice(list(IUPAC.get(symbol, symbol))) for symbol in word)
                start = slot * room + rng.integers(room - len(word) + 1)
                text = text[:start] + site + text[start + len(word) :]
        sequences.append(text if rng.random() < 0.5 else reverse_complement(text))
    return sequences


def matrix_of(word, noise=0.0):
    rows = np.array([[letter in IUPAC.get(symbol, symbol) for letter in "ACGT"] for symbol in word])
    return (1 - noise) * rows / rows.sum(axis=1, keepdims=True) + noise / 4


def likeness(reference, matrix):
    """The best Pearson r over the whole reference, by trying every offset on both strands."""
    width = len(reference)
    best = -1.0
    for strand in (matrix, matrix[::-1, ::-1]):
        padded = np.pad(strand, ((width - 1, width - 1), (0, 0)), constant_values=0.25)
        for start in range(len(padded) - width + 1):
            window = padded[start : start + width]
            if window.std() > 1e-9:
                best = max(best, np.corrcoef(reference.ravel(), window.ravel())[0, 1])
    return best


def write_fasta(path, sequences):
    path.write_text("".join(f">s{number}\n{text}\n" for number, text in enumerate(sequences)))
    return path


def random_model(tasks=("task",), **options):
    """An untrained model with weights of every sign."""
    torch.manual_seed(1)
    model = Model(TrainingOptions(**{"filters": 40, "sigma": 0.5, **options}).architecture, tasks)
    with torch.no_grad():
        for layer in model.kernel_layers:
            layer.anchors.normal_()
        model.head.weight.normal_()
        model.head.bias.normal_()
    return model


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shell(line, folder, **environment):
    script = line.replace("cknseq", f"'{sys.executable}' -m cknseq", 1)
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(
        ["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )


def imported_by(*arguments):
    """The modules that a command imports, in a process of its own."""
    command = [sys.executable, "-X", "importtime", "-m", "cknseq", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in lines.splitlines()}
