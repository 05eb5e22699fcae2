"""The manual's examples run, and its links lead somewhere."""

import gzip
import hashlib
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from helpers import ROOT, planted, write_fasta
from samples import METADATA
from simulation import WORD

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SOURCE_FOLDERS = "benchmarks", "cknseq", "data", "docs", "tests"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.S)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cknseq ")]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples(page, run, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    run("example", "-o", "data")
    exec("\n".join(blocks(page, "python")), {})


@pytest.fixture
def users_folder(world, rng, tmp_path, monkeypatch):
    """Small files under the names that the examples use."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "deepbind/encode").mkdir(parents=True)
    for name in "peaks others k562 hepg2 hela small train test deepbind/encode/a".split():  # noqa: SIM905
        write_fasta(tmp_path / f"{name}.fa", planted(rng, 60, {WORD: 1}, 30))
    rows = (f"{text}\t{rng.normal(WORD in text)}\n" for text in planted(rng, 80, {WORD: 0.5}, 30))
    (tmp_path / "assay.tsv").write_text("sequence\tactivity\n" + "".join(rows))
    texts = planted(rng, 80, {WORD: 0.5}, 30)
    rows = (f"{t}\t{t[:12]}AAA{t[15:]}\t{rng.normal(WORD in t)}\t{rng.normal()}\n" for t in texts)
    (tmp_path / "pairs.tsv").write_text("sequence\tmutated\twt\tmut\n" + "".join(rows))
    write_fasta(tmp_path / "design.fa", texts)
    rows = (f"s{number}\t{rng.normal(WORD in text)}\n" for number, text in enumerate(texts))
    (tmp_path / "activity.tsv").write_text("name\tlog2\n" + "".join(rows))
    for name, share in ("cycle0", 0), ("cycle2", 1):
        reads = (f"@r\n{read}\n+\n{'I' * 30}\n" for read in planted(rng, 60, {WORD: share}, 30))
        (tmp_path / f"{name}.fastq.gz").write_bytes(gzip.compress("".join(reads).encode()))
    shutil.copy(world.genome, "hg38.fa")
    shutil.copy(world.peaks, "peaks.narrowPeak")
    (tmp_path / "blacklist.bed").write_text("chr1\t0\t1500\n")
    call = f"#CHROM\tPOS\tID\tREF\tALT\nchr1\t5001\t.\t{world.window('chr1', 5000, 1)}\tAC\n"
    (tmp_path / "calls.vcf.gz").write_bytes(gzip.compress(call.encode()))
    (tmp_path / "gwas.tsv").write_text(call.replace("ALT\n", "ALT\tbeta\n")[:-1] + "\t-0.2\n")
    places = [
        (name, at, n % 2)
        for n, (name, summit) in enumerate(world.summits[:80])
        for at in [summit + 700 * (n % 2)]
    ]
    rows = (f"{name}:{at}-{at + 1},{1 - is_far},{is_far}\n" for name, at, is_far in places)
    (tmp_path / "deseq2.csv").write_text("peak,log2FoldChange,padj\n" + "".join(rows))
    for file, step in ("induced.bed", 2), ("all_peaks.bed", 1):
        rows = (f"{name}\t{at}\t{at + 1}\n" for name, at, _ in places[::step])
        (tmp_path / file).write_text("".join(rows))
    genes = (
        f'{name}\tx\tgene\t{at}\t{at}\t.\t+\t.\tgene_id "g{n}";\n'
        for n, (name, at, _) in enumerate(places)
    )
    (tmp_path / "genes.gtf").write_text("".join(genes))
    (tmp_path / "markers.csv").write_text(
        "gene,cluster\n" + "".join(f"g{n},{n % 2}\n" for n in range(80))
    )
    rows = (
        f"{name}:{at}-{at + 1}\t{n % 7}\t{99 * is_far}\n"
        for n, (name, at, is_far) in enumerate(places)
    )
    (tmp_path / "counts.tsv").write_text("peak\tnear\tfar\n" + "".join(rows))
    (tmp_path / "expression.tsv").write_text("gene\tTPM\nCEBPB\t30\n")
    (tmp_path / "genes.txt").write_text("".join(f"g{n}\n" for n in range(0, 80, 2)))
    # Its one file is there already, so nothing is downloaded.
    (tmp_path / "peaks").mkdir()
    (tmp_path / "peaks/F1.bed.gz").touch()
    digest = hashlib.md5(usedforsecurity=False).hexdigest()
    (tmp_path / "metadata.tsv").write_text(METADATA.replace("\t0\t", f"\t{digest}\t"))
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page != "tutorial.md"]
)
def test_commands(page, run, users_folder):
    for words in commands(page):
        printed = run(*words).stdout
        assert (users_folder / words[words.index("-o") + 1]).exists() if "-o" in words else printed


def test_the_tutorial_gives_what_it_says(run, users_folder):
    _, first, *_ = (run(*words).stderr for words in commands("tutorial.md"))
    assert re.search(r"motif_1 .* like CTCF\nmotif_2 +R?TGA[CGS]TCA", first)
    assert len(list(users_folder.glob("explained/logos/*.svg"))) == 2
    effects = pd.read_csv("effects.tsv", sep="\t").rename(
        columns=lambda title: title.split("_")[-1]
    )
    inside, outside = (effects[effects["id"] == name] for name in ("in_site", "elsewhere"))
    assert inside[["effect", "match"]].to_numpy().tolist() == [["broken", "CTCF"]] * 3
    assert inside["percentile"].min() > 99
    assert inside["peaks"].max() < -2
    assert outside["peaks"].abs().max() < 1
    assert pd.read_csv("results/summary.tsv", sep="\t").expected_motif.tolist() == ["found"] * 3


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", PAGES[page].read_text("utf-8"))
    for file, anchor in links:
        target = PAGES[page].parent / (file or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_that_a_page_names_exist(page):
    sources = [path.as_posix() for top in SOURCE_FOLDERS for path in ROOT.glob(f"{top}/**/*.py")]
    for name in re.findall(r"[` ]([\w/]+\.py)[` ]", PAGES[page].read_text("utf-8")):
        assert any(source.endswith(f"/{name}") for source in sources), name


def test_every_picture_is_shown_and_can_be_made_again():
    text = "".join(path.read_text("utf-8") for path in PAGES.values())
    shown = set(re.findall(r"figures/(\w+)\.png\)", text))
    assert shown == {path.stem for path in ROOT.glob("docs/figures/*")}
    command = [sys.executable, ROOT / "docs/make_figures.py", "--help"]
    usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert shown <= set(re.findall(r"\w+", usage))
