"""Whether two versions write the same: every command, on a spread of real inputs.

`record FOLDER` runs the cknseq that Python finds, so PYTHONPATH chooses the version.
`compare OLD NEW` lists each file that differs, and fails where more than rounding does.
"""

import argparse
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import safetensors.numpy
from common import data_folder, experiments

TOLERANCE = 1e-4  # Of a number's size, or of 1 for a smaller one.
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
GENOME = "--genome chr20.2bit"
# Each model's training arguments, and what it is then used on.
MODELS = {
    "shuffles": ("elk1.gz", "elk1_test.gz"),
    "genome": (f"cebpb.gz {GENOME} --exclude blacklist.gz", f"max.gz {GENOME}"),
    "widths": (f"ctcf.gz {GENOME} --holdout 0.4 --filters 32", f"max.gz {GENOME}"),
    "given": ("nfe2/tr.fa --negatives nfe2/neg.tr.fa", "elk1_test.gz"),
    "multitask": ("elk1.gz rest.gz --top 1200", "elk1_test.gz"),
    "genome_tasks": (f"cebpb.gz max.gz {GENOME} --filters 32", f"ctcf.gz {GENOME}"),
    "deep": ("elk1.gz --top 600 --filters 32,16 --width 8,3", "elk1_test.gz"),
    "rna": ("rna/PUM2.train.fa.gz --alphabet rna --top 1500", "rna/PUM2.test.fa.gz"),
    "protein": ("protein/2.1.train.fasta.gz --alphabet protein", "protein/2.1.test.fasta.gz"),
    "vovk": ("elk1.gz --top 300 --kernel vovk --filters 16 --width 6", "elk1_test.gz"),
    "wide": ("rest.gz --top 300 --width 34 --filters 8 --strands mean", "elk1_test.gz"),
    "reference": ("elk1.gz --top 300 --filters 16 --backend reference", "elk1_test.gz"),
    "unsupervised": ("rest.gz --unsupervised --mask-lowercase", "elk1_test.gz"),
    "init": ("rest.gz --top 200 --init shuffles/found/model.ckn", "elk1_test.gz"),
}
WITH_A_MODEL = (
    "info {model}",
    "predict {model} {test}",
    "predict {model} {few} --backend reference",
    "evaluate {model} {test}",
    "embed {model} {few} --separate-strands",
    "explain {model} {few} {task} --logos 0 -o {name}/explained",
    "kmers {model} {task} --length 6",
    "logos {model} -o {name}/logos",
    "logos {model} {task} --per-filter -o {name}/filters",
    "scan {model} small.fa {task}",
    f"variants {{model}} qtl.tsv {GENOME}",
)
OTHERS = (
    "train elk1.gz --top 500 --holdout 0 --seed 3 -o other/model.ckn",
    "logos shuffles/found/model.ckn --sequences elk1.gz -o other/tested",
    f"logos genome/found/model.ckn --sequences max.gz {GENOME} -o other/tested_peaks",
    "scan genome/found/model.ckn chr20.2bit --region 20:1000000-9000000",
    "scan widths/found/model.ckn small.fa --backend reference --window 40",
    "kmers rna/found/model.ckn --length 9",
    "compare shuffles/found/motifs.meme",
    "shuffle dna.fa --copies 2",
    "kernel dna.fa",
    "kernel dna.fa --width 6,2 --raw",
    "kernel dna.fa --kind max",
    "sheet nfe2",
)


def write_inputs() -> None:
    data, peaks = data_folder().resolve(), "chr20/peaks/ChIPseq.{}.*"
    (elk1,), (rest,) = experiments("ELK1"), experiments("REST")
    links = {"elk1.gz": elk1.train, "elk1_test.gz": elk1.test, "rest.gz": rest.train}
    for name in "HepG2.CEBPB", "HepG2.MAX", "MCF-7.CTCF":
        links[name.split(".")[1].lower() + ".gz"] = next(data.glob(peaks.format(name)))
    links |= {"chr20.fa.gz": data / "chr20/20.fa.gz", "nfe2": data / "other/nfe2"}
    links |= {"blacklist.gz": data / "chr20/blacklist.bed.gz"}
    links |= {"qtl.tsv": data / "variants/H3K27ac_qtl.hg19.chr20.tsv"}
    for name, target in links.items():
        Path(name).symlink_to(target.resolve())
    for name in "rna", "protein":
        Path(name).mkdir()
        for file in (data / name).iterdir():
            Path(name, file.name).symlink_to(file)
    rng = np.random.default_rng(0)

    def fasta(letters: str, lengths) -> str:
        texts = ("".join(rng.choice(list(letters), length)) for length in lengths)
        return "".join(f">s{number}\n{text}\n" for number, text in enumerate(texts))

    Path("dna.fa").write_text(fasta("ACGT" * 30 + "N", (101, 101, 60, 150, 5)))
    Path("protein.fa").write_text(fasta("ACDEFGHIKLMNPQRSTVWY" * 5 + "X", (80, 40, 5)))
    Path("small.fa").write_text(fasta("ACGT", (150_000, 20_000)))


def run(folder: str, number: int, line: str) -> None:
    """A refusal is an output too."""
    command = [sys.executable, "-m", "cknseq", *shlex.split(line)]
    Path(folder).mkdir(exist_ok=True)
    done = subprocess.run(command, capture_output=True, text=True)
    messages = re.sub(r"compiling routines.*\n", "", done.stderr).replace(str(Path.cwd()), ".")
    stem = Path(folder, f"{number}_{line.split()[0]}")
    stem.with_suffix(".out").write_text(done.stdout.replace(str(Path.cwd()), "."))
    stem.with_suffix(".err").write_text(f"{messages}status {done.returncode}\n")


def record() -> None:
    write_inputs()
    run("other", 0, "index chr20.fa.gz -o chr20.2bit")
    for name, (training, test) in MODELS.items():
        task = {"multitask": "--task rest", "genome_tasks": "--task max"}.get(name, "")
        few = "protein.fa" if name == "protein" else "dna.fa"
        values = {"name": name, "model": f"{name}/found/model.ckn", "few": few, "task": task}
        for number, line in enumerate([f"discover {training} -o {name}/found", *WITH_A_MODEL]):
            run(name, number, line.format(test=test, **values))
    for number, line in enumerate(OTHERS, 1):
        run("other", number, line)


def content(path: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A file's text, its numbers, and a unit in the last printed digit of each."""
    if path.suffix == ".npz":
        array = np.load(path)["arr_0"]
        return [str((array.shape, array.dtype))], array.ravel(), np.zeros(array.size)
    raw, arrays = path.read_bytes(), []
    if path.suffix == ".ckn":
        arrays = [one.ravel() for _, one in sorted(safetensors.numpy.load(raw).items())]
        raw = re.sub(rb"[0-9a-f]{64}", b"", raw[8 : 8 + int.from_bytes(raw[:8], "little")])
    parts = NUMBER.split(unquote(raw.decode(errors="replace")))
    numbers = np.concatenate([np.array(parts[1::2], float), *arrays])
    units = np.zeros(len(numbers))
    for row, text in enumerate(parts[1::2]):
        digits, _, exponent = text.partition("e")
        if "." in digits and len(exponent) < 4:
            units[row] = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    return parts[::2], numbers, units


def difference(old: Path, new: Path) -> float:
    """The largest among the numbers, beyond their last digit; infinite if the text differs."""
    if not (old.exists() and new.exists()):
        return np.inf
    (text, ours, units), (other_text, theirs, other_units) = content(old), content(new)
    if text != other_text or ours.shape != theirs.shape:
        return np.inf
    rows = ours != theirs
    gaps = np.abs(ours[rows] - theirs[rows]) - np.maximum(units, other_units)[rows]
    return float((gaps / np.maximum(np.abs(ours[rows]), 1)).max(initial=0))


def compare(old: Path, new: Path) -> None:
    files = (path for folder in (old, new) for path in folder.rglob("*"))
    names = {
        path.relative_to(old if path.is_relative_to(old) else new)
        for path in files
        if path.is_file() and not path.is_symlink() and not path.name.startswith(".cknseq")
    }
    changed = {
        name: difference(old / name, new / name)
        for name in sorted(names)
        if not all((one / name).exists() for one in (old, new))
        or (old / name).read_bytes() != (new / name).read_bytes()
    }
    beyond = {name: gap for name, gap in changed.items() if not gap <= TOLERANCE}
    for name, gap in beyond.items():
        print(f"{name}: {'the text differs' if gap == np.inf else f'differs by {gap:.1g}'}")
    print(
        f"{len(names):,} files: {len(names) - len(changed):,} identical, "
        f"{len(changed) - len(beyond):,} within rounding, {len(beyond):,} different"
    )
    sys.exit(bool(beyond))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("record").add_argument("folder", type=Path)
    actions.add_parser("compare").add_argument("folders", type=Path, nargs=2)
    arguments = parser.parse_args()
    if arguments.action == "compare":
        compare(*arguments.folders)
    else:
        arguments.folder.mkdir()
        with chdir(arguments.folder):
            record()


if __name__ == "__main__":
    main()
