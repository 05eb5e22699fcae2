"""Tables of differential tests, and promoters from genes."""

import pytest
from helpers import reverse_complement

import cknseq
from cknseq.datasets.reading import read_dataset
from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import Choices, Split
from cknseq.formats.sequence_file import Reader

CHANGES = [
    (2.0, 0.01),
    (-1.5, 0.001),
    (0.1, 0.9),
    (0.3, 1e-5),
    (1.5, 0.4),
    (0.2, "NA"),
    (-0.2, 0.5),
]
TABLES = {
    "DESeq2": (
        '"","baseMean","log2FoldChange","lfcSE","stat","pvalue","padj"',
        '"{c}:{a}-{b}",9.5,{x},0.1,2.5,0.001,{q}',
    ),
    "DiffBind": (
        "seqnames\tstart\tend\twidth\tstrand\tConc\tFold\tp.value\tFDR",
        "{c}\t{a1}\t{b}\t200\t*\t5.5\t{x}\t0.001\t{q}",
    ),
    "German edgeR": ("Chr;Start;End;logFC;PValue;FDR", "{c};{a};{b};{x};0,001;{q}"),
}


def changes_table(world, folder, kind):
    (header, row), name = TABLES[kind], next(iter(world.chromosomes))
    rows = [
        row.format(c=name, a=1000 * n, a1=1000 * n + 1, b=1000 * n + 200, x=x, q=q)
        for n, (x, q) in enumerate(CHANGES, 1)
    ]
    text = "\n".join([header, *rows])
    (folder / "table").write_text(text.replace(".", ",") if "German" in kind else text)
    return folder / "table"


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("split", "positives", "negatives"),
    [
        (Split("up:unchanged"), {1, 4}, {3, 7}),
        (Split("down:up", min_change=1), {2}, {1}),
        (Split("up:down", fdr=0.005), {4}, {2}),
    ],
)
def test_a_table_is_split(world, tmp_path, kind, split, positives, negatives):
    path, reader = changes_table(world, tmp_path, kind), Reader.of(world.genome, None)
    dataset = read_dataset(path, None, reader, choices=Choices(split=split))
    assert [set(one.coordinates.starts // 1000) for one in dataset.classes] == [
        positives,
        negatives,
    ]


def test_changes_are_not_passed_over_in_silence(world, tmp_path, caplog):
    path, reader = changes_table(world, tmp_path, "DESeq2"), Reader.of(world.genome, None)
    assert len(reader.read(path)) == len(CHANGES)
    assert "add --contrast" in caplog.text
    with pytest.raises(DataError, match="0 down"):
        reader.read(path, Choices(split=Split("down:up", fdr=1e-4)))
    path.write_text(path.read_text().replace("padj", "adjusted"))
    with pytest.raises(DataError, match="--column fdr=TITLE"):
        reader.read(path, Choices(split=Split("down:up")))
    assert len(reader.read(path, Choices(columns={"fdr": "adjusted"}, split=Split("down:up")))) == 3
    with pytest.raises(OptionError, match="add --contrast"):
        cknseq.enrich(path, genome=world.genome, fdr=0.1)


def annotation(world, folder, kind):
    """Gene n starts at 2,000 n, counted from 1, and the even ones are on the minus strand."""
    name, lines = next(iter(world.chromosomes)), ["#!genome-build test"]
    for n in range(1, 9):
        strand, at, gene = "-+"[n % 2], 2000 * n, f"ENSG{n:011d}"
        exact, longer, inner = (
            sorted((at + a * (step := 1 if n % 2 else -1), at + 600 * step)) for a in (0, -300, 200)
        )
        biotype = "lncRNA" if n == 8 else "protein_coding"
        values = f'gene_id "{gene}.3"; gene_name "Abc{n}"; gene_type "{biotype}";'
        rows = {
            "GENCODE": [
                ("gene", longer, values),
                ("transcript", longer, values),
                ("transcript", exact, values + ' tag "Ensembl_canonical";'),
            ],
            "exons": [("exon", inner, values), ("exon", exact, values)],
            "GFF3": [
                ("gene", exact, f"ID=gene:{gene};Name=Abc{n};biotype={biotype}"),
                ("mRNA", inner, f"ID=t{n};Parent=gene:{gene}"),
            ],
        }[kind]
        lines += (
            f"{name}\tx\t{part}\t{a}\t{b}\t.\t{strand}\t.\t{text}" for part, (a, b), text in rows
        )
    (folder / "genes.gtf").write_text("\n".join(lines))
    return Reader.of(world.genome, None).with_genes(folder / "genes.gtf", (30, 10))


@pytest.mark.parametrize("kind", ["GENCODE", "exons", "GFF3"])
@pytest.mark.parametrize(
    "text",
    [
        "Abc1\nABC2\nabc1\n",
        "\ufeffGene\r\nENSG00000000001\r\nENSG00000000002.9\r\n",
        '"","x"\n"1","Abc1"\n"2","Abc2"\n'.replace('"x"', '"symbol"'),
        "Nope\nAbc1\nAbc2\n",
        '"baseMean","log2FoldChange","padj"\n"Abc1",5,1,0.01\n"Abc2",5,1,0.01\n',
    ],
)
def test_promoters_and_the_other_genes(world, tmp_path, kind, text, caplog):
    (tmp_path / "list").write_text(text)
    dataset = read_dataset(tmp_path / "list", None, annotation(world, tmp_path, kind))
    letters = next(iter(world.chromosomes.values())).upper()
    wanted = [letters[1969:2009], reverse_complement(letters[3990:4030])]
    assert list(dataset.positives.sequences.strings()) == wanted
    assert dataset.names == [f"Abc{n}" for n in range(1, 8)]
    assert ("'Nope'" in caplog.text) == ("Nope" in text)


def test_genes_are_split_or_refused(world, tmp_path):
    reader, path = annotation(world, tmp_path, "GENCODE"), tmp_path / "list"
    path.write_text(
        "gene,logFC,FDR\n" + "".join(f"Abc{n},{x},{q}\n" for n, (x, q) in enumerate(CHANGES, 1))
    )
    dataset = read_dataset(path, None, reader, choices=Choices(split=Split("up:down")))
    assert [one.names for one in dataset.classes] == [["Abc4", "Abc1"], ["Abc2"]]
    path.write_text("gene,logFC,FDR\nAbc1,2,0.01,\nAbc2,(1.5),0.01,\n")
    with pytest.raises(DataError, match=r"line 3.*'\(1.5\)' in 'logFC' is no number"):
        reader.read(path, Choices(split=Split("up:down")))
    with pytest.raises(DataError, match="It has names like 'ENSG"):
        reader.read(["1-Mar", "TP53"])
    with pytest.raises(OptionError, match="add --genome"):
        cknseq.enrich(path, gtf=tmp_path / "genes.gtf")
    with pytest.raises(OptionError, match="leave --window out"):
        cknseq.enrich(path, gtf=tmp_path / "genes.gtf", genome=world.genome, window=200)
    with pytest.raises(DataError, match="nine columns"):
        cknseq.enrich(path, gtf=path, genome=world.genome)


def test_all_promoters_on_the_genomes_chromosomes(world, tmp_path):
    annotation(world, tmp_path, "GENCODE")
    with (tmp_path / "genes.gtf").open("a") as file:
        file.writelines(f'\nlost\tx\tgene\t90\t99\t.\t+\t.\tgene_id "u{n}";' for n in range(20))
    reader = Reader.of(world.genome, None).with_genes(tmp_path / "genes.gtf", (30, 10))
    records = reader.promoters.all()
    assert records.names == [f"Abc{n}" for n in range(1, 9)]
    assert records.coordinates.starts[:2].tolist() == [1969, 3990]
