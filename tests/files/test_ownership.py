"""A command removes only what its own last run recorded."""

import hashlib
import json
import shutil

import pytest
from helpers import contents

from cknseq.files.ownership import RECORD_FILE, write_results


def write(folder, names, command="logos", content=b"ours"):
    write_results(folder, dict.fromkeys(names, content), command, ["*.tsv", "logos/*"])


def names_in(folder):
    return {file.relative_to(folder).as_posix() for file in contents(folder)} - {RECORD_FILE}


def test_only_the_last_runs_unchanged_files_go(tmp_path, caplog):
    write(tmp_path, ["a.tsv", "edited.tsv", "gone.tsv", "logos/1", "tasks/x/logos/1"])
    assert not caplog.text
    (tmp_path / "edited.tsv").write_text("mine")
    (tmp_path / "logos/2").write_text("ours")
    (tmp_path / "gone.tsv").unlink()
    write(tmp_path, ["b.tsv"])
    assert names_in(tmp_path) == {"b.tsv", "edited.tsv", "logos/2"}
    assert not (tmp_path / "tasks").exists()
    assert caplog.messages == [f"{tmp_path}: kept what is not from this run: edited.tsv, logos/2"]


def test_each_command_has_its_own_files(tmp_path):
    write(tmp_path, ["model", "a.tsv", "b.tsv"], "discover")
    write(tmp_path, ["a.tsv"], "logos", b"other")
    assert names_in(tmp_path) == {"model", "a.tsv", "b.tsv"}
    write(tmp_path, ["model"], "discover")
    assert names_in(tmp_path) == {"model", "a.tsv"}


def test_replacing_a_file_that_no_run_recorded_is_announced(tmp_path, caplog):
    write(tmp_path, ["a.tsv", "b.tsv"], "discover")
    (tmp_path / "b.tsv").write_text("mine")
    write(tmp_path, ["a.tsv", "b.tsv"], content=b"new")
    assert caplog.messages == [f"{tmp_path}: replaced what was edited or never recorded: b.tsv"]


@pytest.mark.parametrize("record", [b"", b'{"logos": {"a', b"\xff", b"[]", b'{"logos": ["a.tsv"]}'])
def test_a_damaged_record_removes_nothing_and_is_replaced(record, tmp_path, caplog):
    write(tmp_path, ["a.tsv"])
    (tmp_path / RECORD_FILE).write_bytes(record)
    write(tmp_path, ["b.tsv"])
    assert "is damaged" in caplog.text
    write(tmp_path, ["c.tsv"])
    assert names_in(tmp_path) == {"a.tsv", "c.tsv"}


def test_a_record_reaches_nothing_outside_its_folder(tmp_path):
    (folder := tmp_path / "out").mkdir()
    (outside := tmp_path / "mine").write_bytes(b"ours")
    (folder / "up").symlink_to(tmp_path)
    (folder / "link").symlink_to(outside)
    names = "../mine", str(outside), "up/mine", "link", "", ".", "\0"
    record = {"logos": dict.fromkeys(names, hashlib.sha256(b"ours").hexdigest())}
    (folder / RECORD_FILE).write_text(json.dumps(record))
    write(folder, ["a.tsv"])
    assert (folder / "link").read_bytes() == b"ours"


@pytest.mark.parametrize("moves", range(3))
def test_after_a_run_that_died_among_its_renames_the_next_leaves_no_mixture(
    moves, tmp_path, monkeypatch
):
    write(tmp_path, ["old.tsv"])
    allowed, move = list(range(moves)), shutil.move
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", lambda *paths: (allowed.pop(), move(*paths)))
        with pytest.raises(IndexError):
            write(tmp_path, ["a.tsv", "b.tsv"])
    write(tmp_path, ["new.tsv"])
    assert names_in(tmp_path) == {"new.tsv"}
