import hashlib
import io
import json
import re
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from tests.dialogues import chat
from todkit import DataError, load_dialogues
from todkit.corpora.io.cache_folder import cache_folder
from todkit.corpora.io.downloads import Download
from todkit.corpora.loading import read_source
from todkit.corpora.published.catalogue import CORPORA, Corpus, fetch

LINE = json.dumps({"messages": chat("A boat", "When?")}).encode()
SHA256 = hashlib.sha256(LINE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """`server.faults` spoils the next requests: a number is a status, and "cut" drops the line after 20 bytes."""

    def do_GET(self):
        server, name = self.server, self.path[1:]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if name != "rangeless" else 0
        server.requests.append((name, start))
        body, fault = server.files.get(name, LINE)[start:], server.faults.pop(0) if server.faults else None
        if fault == "silent":
            return server.finished.wait(5)
        if isinstance(fault, int) or (start and not body):
            return self.send_error(fault or 416)
        self.send_response(206 if start else 200)
        if name != "unsized":
            self.send_header("Content-Length", len(body))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{start + len(body)}")
        self.end_headers()
        self.wfile.write(body[:20] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TODKIT_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.files, server.finished = [], [], {}, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def boats(*files, **more):
    return Corpus("boats", "Boats", "the harbour's page", "CC BY 4.0", "Ada", files, **more)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def pack(suffix, names):
    packed = io.BytesIO()
    if suffix == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            for name in names:
                archive.writestr(name, LINE)
    else:
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name in names:
                member = tarfile.TarInfo(name)
                member.size = len(LINE)
                archive.addfile(member, io.BytesIO(LINE))
    return packed.getvalue()


def test_the_cache_folder_follows_the_environment(monkeypatch):
    monkeypatch.setenv("TODKIT_CACHE", "ours")
    monkeypatch.setenv("HF_HOME", "theirs")
    assert cache_folder() == Path("ours")
    monkeypatch.delenv("TODKIT_CACHE")
    assert cache_folder() == Path("theirs/todkit")
    monkeypatch.delenv("HF_HOME")
    assert cache_folder() == Path.home() / ".cache/huggingface/todkit"


def test_a_corpus_is_downloaded_once_and_its_licence_shown_each_time(server, caplog, capsys, monkeypatch):
    files = Download(f"{server.url}/a", "train/a.jsonl", SHA256), Download(f"{server.url}/unsized", "test/b.jsonl")
    monkeypatch.setitem(CORPORA, "boats", boats(*files))
    assert [record["split"] for record in read_source("boats")] == ["test", "train"]
    assert not capsys.readouterr().out
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert len(load_dialogues("Boats")) == 2
    assert server.requests == [("a", 0), ("unsized", 0)]
    assert caplog.text.count("Licence: CC BY 4.0") == 2


@pytest.mark.parametrize(
    ("name", "faults", "starts"),
    [
        ("a", ["cut", "cut"], [0, 20, 40]),
        ("a", [503, "cut", 500, 429], [0, 0, 20, 20, 20]),
        ("a", ["silent"], [0, 0]),
        ("rangeless", ["cut", 503], [0, 0, 0]),
    ],
)
def test_a_download_is_retried_from_where_it_broke(server, monkeypatch, name, faults, starts):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 1 if "silent" in faults else 10)
    server.faults += faults
    assert contents(fetch(boats(Download(f"{server.url}/{name}", "a.jsonl")))) == {"a.jsonl": LINE}
    assert [start for _, start in server.requests] == starts


def test_the_next_run_resumes_a_download_that_failed(server, tmp_path):
    corpus = boats(Download(f"{server.url}/a", "a.jsonl"), Download(f"{server.url}/b", "b.jsonl", SHA256))
    server.faults += [None, "cut", *[503] * 4]
    with pytest.raises(DataError, match="503"):
        fetch(corpus)
    server.requests.clear()
    fetch(corpus)
    assert server.requests == [("b", 20)]
    assert contents(tmp_path / "corpora") == {"boats/a.jsonl": LINE, "boats/b.jsonl": LINE}


def test_a_part_with_nothing_left_to_fetch_is_fetched_again(server, tmp_path):
    (tmp_path / "corpora/.boats.parts").mkdir(parents=True)
    (tmp_path / "corpora/.boats.parts/a.jsonl.part").write_bytes(LINE)
    assert contents(fetch(boats(Download(f"{server.url}/a", "a.jsonl")))) == {"a.jsonl": LINE}


@pytest.mark.parametrize("name", ["a.jsonl", ".checksums.json"])
def test_a_damaged_corpus_is_downloaded_again(server, name):
    corpus = boats(Download(f"{server.url}/a", "a.jsonl"))
    (fetch(corpus) / name).write_bytes(LINE[:9])
    assert contents(fetch(corpus)) == {"a.jsonl": LINE}
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("body", "faults", "cause"),
    [
        (b"other", [], f"has the checksum .*, not {SHA256}"),
        (LINE, [404], "404"),
        (b"<!DOCTYPE html>Sign in", [], "a web page"),
        (b"", [], "gave nothing"),
    ],
)
def test_a_wrong_answer_is_refused_and_not_kept(server, tmp_path, body, faults, cause):
    corpus = boats(Download(f"{server.url}/a", "a.jsonl", SHA256))
    server.files["a"], server.faults = body, list(faults)
    with pytest.raises(DataError, match=f"{cause}.*Try again, or fetch Boats from the harbour's page"):
        fetch(corpus)
    assert not (tmp_path / "corpora/boats").exists()
    server.files.clear()
    assert contents(fetch(corpus)) == {"a.jsonl": LINE}


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
def test_only_the_wanted_members_of_an_archive_are_kept(server, tmp_path, suffix):
    server.files["all"] = pack(
        suffix, ["top/train/1.json", "top/variant/train/1.json", "top/README.md", "top/../1.json"]
    )
    fetch(boats(Download(f"{server.url}/all", f"all.{suffix}", keep=("*/1.json",))))
    assert contents(tmp_path) == {"corpora/boats/train/1.json": LINE}


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
@pytest.mark.parametrize(("end", "cause"), [(None, "lacks 2.json"), (-6, "cannot be unpacked")])
def test_an_incomplete_archive_leaves_nothing(server, tmp_path, suffix, end, cause):
    server.files["all"] = pack(suffix, ["top/1.json"])[:end]
    with pytest.raises(DataError, match=cause):
        fetch(boats(Download(f"{server.url}/all", f"all.{suffix}", keep=("1.json", "2.json"))))
    assert not contents(tmp_path)


def test_nothing_is_requested_offline(server, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "true")
    with pytest.raises(DataError, match="not in the cache, and HF_HUB_OFFLINE is set"):
        fetch(boats(Download(f"{server.url}/a", "a.jsonl")))
    assert not server.requests


def test_a_corpus_behind_terms_gets_instructions_until_it_is_put_in_the_cache(server, tmp_path):
    corpus = boats(instructions="Accept the terms and download it")
    with pytest.raises(DataError, match=r"by hand\. Accept the terms and download it from the harbour's page"):
        fetch(corpus)
    (tmp_path / "corpora/boats").mkdir(parents=True)
    (tmp_path / "corpora/boats/a.jsonl").write_bytes(LINE)
    assert fetch(corpus) == tmp_path / "corpora/boats"


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "corpora").write_text("a file")
    with pytest.raises(DataError, match=r"cannot be written.*TODKIT_CACHE"):
        fetch(boats(Download(f"{server.url}/a", "a.jsonl")))


@pytest.mark.parametrize("name", CORPORA)
def test_each_published_corpus_has_pinned_downloads_or_instructions_and_is_documented(name):
    corpus = CORPORA[name]
    assert bool(corpus.downloads) != bool(corpus.instructions)
    assert len({download.path for download in corpus.downloads}) == len(corpus.downloads)
    for download in corpus.downloads:
        digits = 8 if name == "topical-chat" else 10  # only so many of its commit are known
        assert re.match(rf"https://.*/([0-9a-f]{{{digits}}}[/.]|releases/download/)", download.url)
        assert download.sha256 is None or re.fullmatch("[0-9a-f]{64}", download.sha256)
    assert f"`{name}`" in (Path(__file__).parents[3] / "docs/formats.md").read_text(encoding="utf-8")
