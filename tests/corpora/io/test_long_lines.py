"""A file that is one huge line gets a limit's refusal, and is never held in memory."""

import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile

import chardet
import pytest

from tests.own_files import as_parquet
from todkit import DataError
from todkit.corpora.candidates import read_candidates
from todkit.corpora.io import decoding, separated, sheets
from todkit.corpora.loading import read_source
from todkit.corpora.plain_text import read_texts_or_dialogues

RECORD = b'{"messages": [{"role": "user", "content": "'


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs", content)
    return packed.getvalue()


def tarred(content):
    member = tarfile.TarInfo("logs")
    member.size = len(content)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def peak_of_refusal(read, path):
    chardet.detect("café au lait".encode("cp1252"))  # loads its models, once for the process
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match="the limit"):
            read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_DOCUMENT_BYTES", 7 * 2**20)
    for module in (decoding, separated, sheets):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 2**14)


@pytest.mark.slow
def test_three_gigabytes_in_gzip(tmp_path):
    (tmp_path / "logs.gz").write_bytes(gzip.compress(RECORD) + gzip.compress(b"a" * 2**24) * 192)
    assert peak_of_refusal(read_source, tmp_path / "logs.gz") < 2**28


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda content: lzma.compress(content, preset=0), bz2.compress, zipped, tarred]
)
@pytest.mark.parametrize("start", [b"", RECORD, b"[" + RECORD, b"text,label\n", b"User: "])
def test_every_packing_and_format(tmp_path, small_limits, pack, start):
    (tmp_path / "logs").write_bytes(pack(start + b"a" * 2**23))
    for read in (read_source, read_texts_or_dialogues):
        assert peak_of_refusal(read, tmp_path / "logs") < 2**22


@pytest.mark.parametrize("read", [read_source, read_candidates, lambda path: read_source(path, "texts")])
@pytest.mark.parametrize(("letter", "encoding"), [("é", "cp1252"), ("三", "utf-8"), (" ", "utf-16")])
def test_every_encoding(tmp_path, small_limits, read, letter, encoding):
    (tmp_path / "logs").write_bytes((letter * 2**23).encode(encoding))
    assert peak_of_refusal(read, tmp_path / "logs") < 2**22


def test_a_cell_of_parquet(tmp_path, small_limits):
    (tmp_path / "logs").write_bytes(as_parquet([["text", "label"], ["a" * 2**23, "x"]]))
    assert peak_of_refusal(read_source, tmp_path / "logs") < 2**22
