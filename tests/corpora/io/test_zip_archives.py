import contextlib
import io
import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.dialogues import chat
from todkit.corpora import options
from todkit.corpora.loading import read_source
from todkit.errors import DataError

LINE = json.dumps({"messages": chat("a taxi", "where to")}) + "\n"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "data.zip").write_bytes(content)
        return read_source(tmp_path / "data.zip")

    return read


def test_a_zip_reads_like_a_folder_with_archives_inside_it(read, caplog):
    inner = zipped({"b.jsonl": LINE})
    others = {"LICENSE": "Free.", "db/taxi_db.json": "[{broken", "__MACOSX/._a.jsonl": b"\0"}
    records = read(zipped({"dev/a.jsonl": LINE, "test.zip": inner} | others))
    assert [record["split"] for record in records] == ["dev", "test"]
    assert "taxi_db.json (in data.zip)" in caplog.text


def test_backslashes_divide_folders(read):
    assert [record["split"] for record in read(zipped({"dev\\": "", "dev\\a.jsonl": LINE}))] == ["dev"]


def test_a_broken_member_is_named_with_its_archive(read):
    with pytest.raises(DataError, match=r"data\.zip, member in\.zip, member a\.jsonl, line 2"):
        read(zipped({"in.zip": zipped({"a.jsonl": LINE + "{\n"})}))


@pytest.mark.parametrize("name", ["../../../out.jsonl", "..\\..\\out.jsonl"])
def test_a_member_cannot_leave_its_folder(name, read, tmp_path):
    with pytest.raises(DataError, match="leads out of the archive"):
        read(zipped({name: LINE}))
    assert not (tmp_path / "out.jsonl").exists()


def test_an_absolute_path_is_unpacked_inside(read, tmp_path):
    assert len(read(zipped({f"{tmp_path}/out.jsonl": LINE}))) == 1
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize(("limit", "value"), [("MAX_UNPACKED_BYTES", 3 * len(LINE)), ("MAX_MEMBERS", 3)])
def test_limits_count_all_members_together(limit, value, read, monkeypatch):
    monkeypatch.setattr(options, limit, value)
    assert len(read(zipped({f"{n}.jsonl": LINE for n in range(3)}))) == 3
    with pytest.raises(DataError, match="more than the limit"):
        read(zipped({f"{n}.jsonl": LINE for n in range(4)}))


def test_archives_nest_only_so_deep(read):
    content = zipped({"a.zip": zipped({"b.zip": zipped({"c.jsonl": LINE})})})
    assert len(read(content)) == 1
    with pytest.raises(DataError, match="inside 3 other archives"):
        read(zipped({"more.zip": content}))


WHOLE = zipped({"a.jsonl": LINE * 3})


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(WHOLE) - 1), st.none() | st.binary(min_size=1, max_size=1))
def test_a_cut_or_damaged_zip_is_refused_or_read_whole(read, place, byte):
    with contextlib.suppress(DataError):
        assert len(read(WHOLE[:place] + (byte + WHOLE[place + 1 :] if byte else b""))) == 3


def test_convlabs_archive_as_downloaded(real_data):
    splits = [record["split"] for record in read_source(real_data / "convlab3_unified/camrest/data.zip")]
    assert [splits.count(split) for split in ("train", "dev", "test")] == [406, 135, 135]


@pytest.mark.parametrize(("folder", "name"), [("persona-babi", "bAbI"), ("persona-kvpi", "KvPI")])
def test_unsupported_corpora_are_refused_by_name(folder, name, real_data):
    with pytest.raises(DataError, match=f"{name}.* is not supported"):
        read_source(real_data / folder)
