import gzip
import io
import json
import tarfile
import tempfile

import pytest

from tests.dialogues import chat
from todkit import DataError
from todkit.corpora.loading import read_source

LINE = json.dumps({"messages": chat("A taxi, please.", "Where to?")}).encode()


def pack(path, members, compression=""):
    """Bytes make a file, and a string a link to that place."""
    with tarfile.open(path, f"w:{compression}") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                tar.addfile(member)
            else:
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return path


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The place for temporary folders, which every test must leave empty."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


@pytest.mark.parametrize("compression", ["", "gz", "xz", "bz2"])
def test_an_archive_reads_like_a_folder(tmp_path, caplog, compression):
    members = {"./test/b": gzip.compress(LINE), "a_valid.jsonl": LINE, "c": LINE, "._c": b"\0", "TERMS": b"Terms."}
    records = read_source(pack(tmp_path / "logs_train", members, compression))
    assert [record["split"] for record in records] == ["dev", "train", "test"]
    assert "no dialogues in TERMS (in logs_train)." in caplog.text


def test_an_archive_beside_its_unpacked_copy_counts_once(tmp_path):
    archive = pack(tmp_path / "logs.tar", {"a": LINE, "b": LINE})
    (tmp_path / "a").write_bytes(LINE)
    assert len(read_source(tmp_path)) == len(read_source(archive)) == 2


def test_an_archive_is_not_taken_for_the_copy_of_a_member_with_its_name(tmp_path):
    assert len(read_source(pack(tmp_path / "logs", {"logs": LINE}))) == 1


def test_an_error_names_the_archive_and_the_member(tmp_path):
    with pytest.raises(DataError, match=r"logs\.tar, member in/a, line 2, column \d+: broken JSON"):
        read_source(pack(tmp_path / "logs.tar", {"in/a": LINE + b"\n" + LINE[:-3]}))


@pytest.mark.parametrize("name", ["../../escaped", "a/../../../escaped"])
def test_a_path_that_leads_outside_is_refused(tmp_path, name):
    with pytest.raises(DataError, match=r"logs\.tar, member .*escaped: its path leads out"):
        read_source(pack(tmp_path / "logs.tar", {name: LINE}))


def test_an_absolute_path_is_unpacked_inside(tmp_path):
    assert len(read_source(pack(tmp_path / "logs.tar", {f"{tmp_path}/outside": LINE}))) == 1
    assert not (tmp_path / "outside").exists()


def test_links_are_neither_made_nor_followed(tmp_path, scratch, caplog):
    (tmp_path / "private").write_bytes(LINE)
    members = {"out": str(scratch), "out/a": LINE, "b": str(tmp_path / "private")}
    assert len(read_source(pack(tmp_path / "logs.tar", members))) == 1
    assert "left out 2 links" in caplog.text and "logs.tar, member out" in caplog.text


@pytest.mark.parametrize(("compression", "length"), [("", 1024), ("", 1100), ("", 1550), ("gz", -4), ("xz", -8)])
def test_a_cut_archive_is_refused(tmp_path, compression, length):
    archive = pack(tmp_path / "logs.tar", {"a": LINE, "b": LINE}, compression)
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(DataError, match=r"logs\.tar.* cannot be .* fetch it again"):
        read_source(archive)
