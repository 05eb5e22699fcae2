"""Feeds mutated files to each parser. For a longer run: `python tests/fuzzing.py ROUNDS SEED`."""

import gzip
import logging
import random
import sys
import tempfile
import traceback
import warnings
from functools import partial
from pathlib import Path

from samples import FASTA, METADATA, SAMPLES, genome, motifs, peaks, sequences, variants, zipped

import cknseq
from cknseq.errors import CknseqError
from cknseq.formats.genome import Genome, pack_genome
from cknseq.formats.loci import locate
from cknseq.formats.meme import format_meme
from cknseq.formats.sequence_file import Reader
from cknseq.inference.alleles import AlleleCutter
from cknseq.motifs.matching import Database
from cknseq.workflow.collections import samples_in_metadata

STORED = Path(__file__).with_name("stored")
TOKENS = [
    *"\t\n\r ,;\"'>#[]=-+.:|/\\0NA\0\xa0²٣−ß",
    *(
        "",
        "NA",
        "nan",
        "inf",
        "1e999",
        "1e-999",
        "9" * 30,
        "9" * 5000,
        "-1",
        "0",
        "\n\n",
        '""',
        "//",
    ),
    *("null", "true", "[]", "{}", "MOTIF ", "P0 ", "ALPHABET ", "track", "label", "seq", "&gt;"),
]


def use_model(path):
    model = cknseq.load(path)
    cknseq.info(model)
    cknseq.predict(model.only(model.tasks[-1]), ["ACGT" * 9], threads=1)


def use_motifs(path):
    found = cknseq.read_motifs(path)
    if found:
        Database(found).search(found[0].probabilities)
        format_meme(found)


def use_variants(path, opened):
    AlleleCutter(opened, 5, False, "calls").cut(variants(path))


def use_names(path):
    for name in sequences(path)[0]:
        locate(name, 8)


def targets(folder):
    (folder / "genome.fa").write_text(FASTA)
    pack_genome(folder / "genome.fa", folder / "genome.2bit")
    texts = SAMPLES | {
        "labelled lines": (sequences, ">a ACGTACGTAA 1\n>b TTGACCACCA 0\n"),
        "protein": (Reader.of(None, None, alphabet="protein").read, "name,peptide\na,MKVLAAGIV\n"),
        "titled peaks": (peaks, "chr\tstart\tend\tlength\tabs_summit\n1\t11\t30\t20\t15\n"),
        "peaks in a genome": (Reader.of(folder / "genome.fa", 5).read, "a\t3\t9\nb\t2\t8\n"),
        "XML": (motifs, '<a><motif id="m"><pos A="1" C="2" G="3" T="4"/></motif></a>'),
        "CIS-BP": (motifs, "Motif\tM1\nPos\tA\tC\tG\tT\n1\t.1\t.2\t.3\t.4\n2\t.7\t.1\t.1\t.1\n"),
        "motifs in use": (use_motifs, SAMPLES["MEME"][1]),
        "loci": (use_names, ">chr1:10-18(-)\nACGTACGT\n>p::2:1-8/rc\nACGTACGT\n"),
        "variants in a genome": (
            partial(use_variants, opened=Genome(folder / "genome.fa")),
            "chr\tpos\tref\talt\na\t5\tT\tC,TAA\nb\t4\tTTT\tT,*\nc\t7\tC\t<DEL>\n",
        ),
        "metadata": (lambda path: samples_in_metadata(path, None, folder), METADATA),
    }
    return {name: (read, text.encode()) for name, (read, text) in texts.items()} | {
        "gzip": (sequences, gzip.compress(FASTA.encode())),
        "zip": (sequences, zipped({"a": FASTA})),
        "2bit": (genome, (folder / "genome.2bit").read_bytes()),
        "model": (use_model, (STORED / "version_1_multitask.ckn").read_bytes()),
    }


def mutated(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        start = rng.randrange(len(data) + 1)
        end, other = start + rng.choice((0, 1, 1, 3, 30)), rng.randrange(len(data) + 1)
        token = rng.choice(TOKENS).encode()
        match rng.randrange(7):
            case 0:
                data[start:end] = data[other : other + rng.randrange(40)]
            case 1:
                data[start : start + 1] = rng.randbytes(1)
            case 2:
                data[start : start + len(token)] = token
            case 3 if rng.random() < 0.3:
                del data[start:]
            case _:
                data[start:end] = token
    return bytes(data)


def mutated_model(content, rng):
    """Its header keeps a true length, or little else would be reached."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = mutated(content[8:end], rng)
    return len(header).to_bytes(8, "little") + header + content[end:]


def faults(folder, rounds, seed):
    """By place in the code: a file that raises there, other than with an error for users."""
    rng, found, file = random.Random(seed), {}, folder / "fuzzed"
    for name, (read, content) in targets(folder).items():
        for _ in range(rounds):
            file.write_bytes((mutated_model if name == "model" else mutated)(content, rng))
            try:
                with warnings.catch_warnings(action="error", category=RuntimeWarning):
                    read(file)
            except CknseqError:
                pass
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                found[place.filename, place.lineno] = name, repr(error), file.read_bytes()
    return found


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        for place, fault in faults(Path(scratch), *map(int, sys.argv[1:])).items():
            print(place, str(fault)[:600])
