"""The commands that apply a model to sequences, genomes and variants."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import click

import cknseq
from cknseq.cli import options
from cknseq.cli.options import PATH, option
from cknseq.cli.output import check_output, emit
from cknseq.errors import OptionError
from cknseq.files.writing import make_folder
from cknseq.formats.layouts import VARIANTS
from cknseq.formats.tsv import format_tsv
from cknseq.options import DRAWN_VARIANTS, EXPLAINED_LOGOS, SCAN_P_VALUE, SITE_P_VALUE, TRACK_STEP

_BED_COLUMNS = {"bed9+2": 11, "bed9": 9, "bed6": 6}


@click.command()
@options.model
@options.source
@options.output
@options.genome
@options.design
@options.mask
@options.compute
def predict(model: str, source: str, output: str, **given: Any) -> None:
    """Score sequences with a model.

    Writes a table with a row for each record and a column for each task: logits, or a regression
    model's values. A sequence that is too short or too full of N gets NA. For pairs, the
    mutant's score and its change follow.

    \b
    Examples:
      cknseq predict model.ckn candidates.fa -o scores.tsv
      cknseq predict model.ckn pairs.tsv --column mutant=mutated
    """
    from cknseq.api.models import PredictArguments, score_source

    check_output(output, model, source, given["genome"], given["design"])
    names, tasks, logits = score_source(PredictArguments(model, source, **given))
    rows = ([name, *row.tolist()] for name, row in zip(names, logits, strict=True))
    emit(output, format_tsv(["id", *tasks], rows))


@click.command()
@options.model
@options.source
@options.output
@option(
    "--negatives shuffle|genomic|FILE",
    "[default: INPUT's records with label 0, else genomic with --genome]",
    PATH,
)
@options.genome
@options.positive
@options.exclude
@options.values
@options.mutant_values
@options.task
@options.mask
@options.seed
@options.compute
def evaluate(model: str, source: str, output: str, negatives: str | None, **given: Any) -> None:
    """Measure a model's auROC and auPRC, or its correlation with values, as JSON.

    \b
    Examples:
      cknseq evaluate model.ckn labelled.tsv
      cknseq evaluate model.ckn peaks.fa --negatives shuffle
      cknseq evaluate model.ckn peaks.narrowPeak --genome hg38.fa
      cknseq evaluate model.ckn assay.tsv --values activity
      cknseq evaluate model.ckn pairs.tsv --values ref --column mutant=mutated --mutant-values alt
    """
    others = given["genome"], given["design"], *given["exclude"]
    check_output(output, model, source, negatives, *others)
    result = cknseq.evaluate(model, source, negatives, **given)
    emit(output, [json.dumps(result, indent=2), "\n"])


@click.command()
@options.model
@click.argument("genome", type=PATH)
@options.output
@option(
    "--region CHR[:FIRST-LAST]|BED",
    "Scan only here, counted from 1; may be repeated.",
    multiple=True,
)
@option(
    "--p-value",
    "The fraction of the genome's windows that may reach a site's score.",
    default=SCAN_P_VALUE,
)
@option("--format", "UCSC loads bed9 and bed6.", click.Choice(list(_BED_COLUMNS)), default="bed9+2")
@option("--bigwig FILE", "Also write the scores as a track.", PATH)
@option("--step", "Bin size of the track, in bp.", default=TRACK_STEP)
@options.task
@options.window
@options.seed
@options.compute
def scan(model: str, genome: str, output: str, **given: Any) -> None:
    """Predict binding sites in a genome, as BED.

    GENOME is FASTA or 2bit. A site is a window that overlaps no better one. Its top k-mer
    is the thick part, and columns 10 and 11 are its score and its p-value.

    \b
    Example:
      cknseq scan model.ckn hg38.fa -o sites.bed --bigwig scores.bw
    """
    from cknseq.formats.bed import format_bed

    check_output(output, model, genome, *given["region"])
    taken = Path(output).resolve(), Path("-").resolve()
    if given["bigwig"] and Path(given["bigwig"]).resolve() in taken:
        raise OptionError("--bigwig needs a file of its own")
    count = _BED_COLUMNS[given.pop("format")]
    table = cknseq.scan(model, genome, **given).iloc[:, :count]
    emit(output, format_bed(table.itertuples(index=False, name=None)))


@click.command()
@click.argument("model", metavar="MODEL|MOTIFS", type=PATH)
@click.argument("vcf", type=PATH)
@option("--genome FASTA", "As FASTA or 2bit.", PATH, required=True)
@options.output
@option("--report DIR", "Also draw the variants with the largest impact there.", PATH)
@option("--top N", "With --report: draw this many.", default=DRAWN_VARIANTS)
@options.image_format
@option("--keep COLUMN", "Carry a column along, or INFO/FIELD; may be repeated.", multiple=True)
@option("--lookup VCF", "Look the input's rsIDs up in this file.", PATH)
@options.layout(VARIANTS.layouts)
@options.column
@option("--long", "With a model: a row for each allele and task.", is_flag=True)
@options.task
@options.window
@options.database
@option("--p-value X", f"With motifs: a site's p-value.  [default: {SITE_P_VALUE:g}]", float)
@options.background(
    "With motifs: the bases' frequencies are equal, the genome's, or have this GC fraction."
)
@options.site_strands
@option("--all-alleles", "With motifs: keep a row for an allele without a site.", is_flag=True)
@options.seed
@options.compute
def variants(model: str, vcf: str, genome: str, output: str, **given: Any) -> None:
    """Score what variants do to binding.

    With a model, or a results folder such as that of `batch`, it writes a row for each ALT allele:
    score(ALT) − score(REF) for each task, the impact to rank by, and the motif that is made or
    broken. With a motif file or a JASPAR taxon, it writes a row for each known site that an
    allele lies in.

    \b
    Examples:
      cknseq variants model.ckn calls.vcf.gz --genome hg38.fa -o effects.tsv
      cknseq variants vertebrates gwas.tsv --genome hg38.fa --keep beta --report drawn
    """
    from cknseq.api.variant_scorers import model_files
    from cknseq.api.variants import REPORT_FILES, VariantArguments, variant_tables
    from cknseq.formats.motif_file import motif_files
    from cknseq.report.variant_tables import cells_of

    read = model_files(model) or motif_files(model), motif_files(given["database"])
    if given["report"] is not None:
        folder, file = Path(given["report"]).resolve(), Path(output).resolve()
        if file in (folder / name for name in ("", *REPORT_FILES)):
            raise OptionError(f"--report writes {output}; give -o another name")
        if file.parent == folder:
            make_folder(folder)
    check_output(output, model, vcf, genome, given["lookup"], *read)
    tables = variant_tables(VariantArguments(model, vcf, genome, **given))
    first = next(tables)
    parts = (cells_of(table) for table in chain([first], tables))
    emit(output, format_tsv(list(first.columns), chain.from_iterable(parts)))


@click.command()
@options.model
@options.source
@options.folder
@option("--logos N", "Draw the N top sequences, or variants.", default=EXPLAINED_LOGOS)
@options.image_format
@options.task
@options.genome
@options.mask
@options.compute
def explain(model: str, source: str, output: str, **given: Any) -> None:
    """Show what each base contributes to a score.

    Writes exact attributions and saturation mutagenesis as logos, and as arrays in the layout
    that TF-MoDISco reads. `cknseq kmers` exports the k-mer weights behind them. INPUT may be a
    VCF, with --genome: each allele is then explained beside its REF.

    \b
    Example:
      cknseq explain model.ckn enhancers.fa -o explained
    """
    cknseq.explain(model, source, output, **given)


@click.command()
@options.model
@options.output
@option("--length K", "[default: the model's width, up to 12]", int)
@option("--stranded", "Keep a k-mer apart from its reverse complement.", is_flag=True)
@options.task
def kmers(model: str, output: str, **given: Any) -> None:
    """Export the weight of every k-mer, as deltaSVM reads them.

    The first line is the bias, and the weights are centred. With --stranded they are the model's
    own, without that line.

    \b
    Example:
      cknseq kmers model.ckn --length 10 -o weights.txt
    """
    from cknseq.api.explaining import KmerArguments, kmer_parts

    check_output(output, model)
    bias, mean, parts = kmer_parts(KmerArguments(model, **given))
    # deltaSVM skips the first line, and takes 0 for the k-mers that an indel removes.
    first, mean = ([], 0.0) if given["stranded"] else ([f"bias\t{bias + mean:.6g}\n"], mean)
    lines = (map("{}\t{:.6g}\n".format, words, (part - mean).tolist()) for words, part in parts)
    emit(output, chain(first, map("".join, lines)))
