import hashlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from samples import METADATA

from cknseq.errors import DataError
from cknseq.files.naming import safe_name
from cknseq.workflow import download
from cknseq.workflow.collections import samples_in_metadata
from cknseq.workflow.sheet import read_sheet

NAME = "ELK1 (1277-1), é"


@pytest.mark.parametrize(
    "content",
    [
        f"experiment\tpath\tfactor\n{NAME}\ta.fa\tX\nNA\tsub/b.fa\n".encode(),
        f'Experiment ,Path,Factor,,\r\n"{NAME}",a.fa,X,,\r\nNA,sub\\b.fa,NA,,\r\n,,,,\r\n'.encode(
            "utf-8-sig"
        ),
        f"sep=;\nnote;factor;path;experiment\n1,5;X;a.fa;{NAME}\n;;sub/b.fa;NA".encode("cp1252"),
        f"# mine\nexperiment\tpath\tfactor\n{NAME}\ta.fa\tX\n# off\tc\nNA\tsub/b.fa\t".encode(
            "utf-16"
        ),
        f'"","experiment","path","factor"\n"1","{NAME}","a.fa","X"\n"2","NA","sub/b.fa",NA\n'.encode(),
    ],
    ids=["plain", "excel", "european", "unicode text", "R"],
)
def test_sheets_as_people_save_them(content, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/b.fa").touch()
    (tmp_path / "sheet").write_bytes(content)
    assert list(read_sheet(tmp_path / "sheet").values()) == [
        {"experiment": NAME, "path": str(tmp_path / "a.fa"), "factor": "X"},
        {"experiment": "NA", "path": str(tmp_path / "sub/b.fa")},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,file\na,b\n", "no header line with the columns 'experiment', 'path'"),
        ("experiment,path\na,b\na,c\n", "line 3: 'a' is also the experiment on line 2"),
        ("experiment,path\na, b,c.fa\n", "line 2: .* put quotes around"),
        ("experiment,path\n", "lists no experiment"),
    ],
)
def test_broken_sheets(text, message, tmp_path):
    (tmp_path / "sheet").write_text(text)
    with pytest.raises(DataError, match=message):
        read_sheet(tmp_path / "sheet")


def test_safe_names_are_distinct_and_stay_in_their_folder():
    names = ["a b", "a_b", "a/b", "..", "-x", "é", "x" * 300, "{a}"]
    safe = list(map(safe_name, names))
    assert len(set(safe)) == len(names)
    assert all(safe_name(one) == one and one[0] not in ".-" and "/" not in one for one in safe)


def test_a_folder_of_deepbind_files(tmp_path, run):
    for name in ("MYC_H1_(a,b)_AC.seq.gz", "MYC_H1_(a,b)_B.seq.gz", "x.narrowPeak.gz", "notes.txt"):
        (tmp_path / name).touch()
    assert "1 other file(s)" in run("sheet", tmp_path, "-o", tmp_path / "s.tsv").stderr
    stem = str(tmp_path / "MYC_H1_(a,b)")
    assert list(read_sheet(tmp_path / "s.tsv").values()) == [
        {
            "experiment": "MYC_H1_(a,b)",
            "path": f"{stem}_AC.seq.gz",
            "factor": "MYC",
            "test": f"{stem}_B.seq.gz",
        },
        {"experiment": "x", "path": str(tmp_path / "x.narrowPeak.gz")},
    ]


@pytest.fixture
def server(monkeypatch):
    """Serves each file's name as its content, after the misbehaviour that the name asks for."""
    requests = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            requests[name] += 1
            if name == "GONE" or (name == "FLAKY" and requests[name] == 1):
                return self.send_error(404 if name == "GONE" else 503)
            self.send_response(200)
            self.end_headers()
            is_cut = name == "WRONG" or (name == "FLAKY" and requests[name] == 2)
            return self.wfile.write(name.encode()[: 2 if is_cut else None])

        def log_message(self, *_):
            pass

    monkeypatch.setattr(download, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


def write_metadata(path, address, files):
    usual = {
        "File format": "bed narrowPeak",
        "Output type": "IDR thresholded peaks",
        "File assembly": "GRCh38",
        "Experiment accession": "E1",
        "Assay": "TF ChIP-seq",
        "Biosample term name": "Hep G2",
        "Experiment target": "NKX2-5-human",
        "Biological replicate(s)": "1, 2",
        "File Status": "released",
    }
    rows = [
        {"File accession": name, "md5sum": hashlib.md5(name.encode()).hexdigest()}
        | {"File download URL": f"{address}/{name}"}
        | usual
        | changes
        for name, changes in files.items()
    ]
    path.write_text(
        "".join("\t".join(row) + "\n" for row in [rows[0], *(row.values() for row in rows)])
    )
    return path


def test_encode_metadata_gives_one_checked_file_for_each_experiment(server, tmp_path, run):
    address, requests = server
    best = {"Output type": "optimal idr thresholded peaks"}
    files = {
        "FLAKY": best,
        "PLAIN": {},
        "SINGLE": best | {"Biological replicate(s)": "1"},
        "XOLD": best | {"File assembly": "hg19"},
        "XREVOKED": best | {"File Status": "revoked"},
        "XBIG": best | {"File format": "bigBed narrowPeak"},
        "HISTONE": {"Assay": "Histone ChIP-seq", "Experiment accession": "E2"},
        "GONE": {"Experiment accession": "E3"},
        "WRONG": {"Experiment accession": "E4"},
    }
    command = (
        "sheet",
        write_metadata(tmp_path / "metadata.tsv", address, files),
        "-o",
        tmp_path / "s",
    )
    assert "GRCh38, hg19; choose one" in run(*command, status=2).stderr
    messages = run(*command, "--assembly", "GRCh38", status=1).stderr
    assert ("404" in messages, "its md5 is not" in messages) == (True, True)
    assert requests == {"FLAKY": 3, "GONE": 1, "WRONG": 3}
    assert {one.name: one.read_text() for one in (tmp_path / "peaks").iterdir()} == {
        "FLAKY.bed.gz": "FLAKY"
    }
    first, *others = read_sheet(tmp_path / "s").values()
    assert (first["experiment"], first["factor"], len(others)) == ("NKX2-5_Hep G2_E1", "NKX2-5", 2)
    run(*command, "--assembly", "GRCh38", status=1)
    assert requests["FLAKY"] == 3


def test_the_order_of_encodes_kinds_of_peaks(tmp_path):
    header, row = METADATA.splitlines(keepends=True)
    kinds = ["pseudoreplicated IDR", "conservative idr", "IDR", "optimal IDR"]
    rows = [row.replace("IDR", kind).replace("F1", f"F{9 - n}") for n, kind in enumerate(kinds)]
    for count in range(1, 5):
        (tmp_path / "metadata").write_text("".join([header, *rows[:count]]))
        _, (chosen,) = samples_in_metadata(tmp_path / "metadata", None, tmp_path)
        assert chosen.path.name == f"F{10 - count}.bed.gz"


def test_encodes_files_rank_by_analysis_then_pipeline_then_replicates(tmp_path):
    header, row = METADATA.splitlines()
    header += "\tFile analysis status\tFile analysis title\tBiological replicate(s)"
    rising = [
        ("optimal IDR", "archived\tENCODE4 v2.0.0 GRCh38\t1, 2, 3"),
        ("optimal IDR", "released\tENCODE3 GRCh38\t1, 2, 3"),
        ("optimal IDR", "released\tENCODE4 v1.9.0 GRCh38\t1, 2, 3"),
        ("optimal IDR", "released\tENCODE4 v1.10.1 GRCh38\t1"),
        ("conservative IDR", "released\tENCODE4 v1.10.1 GRCh38\t1, 2"),
        ("IDR", "released\tENCODE4 v1.10.1 GRCh38\t1, 2"),
    ]
    rows = [header]
    for number, (kind, rest) in enumerate(rising):
        rows.append(row.replace("IDR", kind).replace("F1", f"F{9 - number}") + f"\t{rest}")
        (tmp_path / "metadata").write_text("\n".join(rows))
        _, (chosen,) = samples_in_metadata(tmp_path / "metadata", None, tmp_path)
        assert chosen.path.name == f"F{9 - number}.bed.gz"


def test_unknown_columns_are_named(tmp_path, caplog):
    (tmp_path / "sheet").write_text("experiment,path,control,protein\nx,x.fa,y.fa,MAX\n")
    assert len(read_sheet(tmp_path / "sheet")) == 1
    assert "unknown column(s) 'control', 'protein'" in caplog.text
