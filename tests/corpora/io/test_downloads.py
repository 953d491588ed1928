import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.dialogues import chat
from todkit import DataError
from todkit.corpora.io import downloads
from todkit.corpora.io.cache_folder import cache_folder
from todkit.corpora.io.downloads import CORPORA as PUBLISHED
from todkit.corpora.io.downloads import Corpus, Download, fetch
from todkit.corpora.loading import read_source

LINE = json.dumps({"messages": chat("A boat", "When?")}).encode()
SHA256 = hashlib.sha256(LINE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        name = self.path[1:]
        if name == "missing":
            return self.send_error(404)
        if name == "silent":
            return self.server.finished.wait(5)
        body = self.server.files.get(name, LINE)
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if name == "page" else "application/octet-stream")
        if name != "unsized":
            self.send_header("Content-Length", len(body) + (name == "cut"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TODKIT_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr(downloads, "CORPORA", {})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.finished = [], {}, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def publish(*files, **more):
    corpus = Corpus("Boats", "the harbour's page", "CC BY 4.0", "Ada", files, **more)
    downloads.CORPORA.update(boats=corpus, ships=corpus)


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


def test_a_corpus_is_downloaded_once_and_its_licence_shown_each_time(server, tmp_path, caplog, capsys, monkeypatch):
    publish(Download(f"{server.url}/a", "train/a.jsonl", SHA256), Download(f"{server.url}/unsized", "test/b.jsonl"))
    folder = fetch("boats")
    assert list((tmp_path / "corpora").iterdir()) == [folder]
    assert [record["split"] for record in read_source(folder)] == ["test", "train"]
    output = capsys.readouterr()
    assert "train/a.jsonl" in output.err and not output.out
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert fetch("ships") == folder
    assert server.requests == ["/a", "/unsized"]
    assert caplog.text.count("Licence: CC BY 4.0") == 2


@pytest.mark.parametrize(
    ("name", "sha256", "cause"),
    [
        ("cut", None, "it ended after"),
        ("other", "0" * 64, f"has the checksum {SHA256}"),
        ("missing", None, "404"),
        ("silent", None, "timed out"),
        ("page", None, "a web page"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, monkeypatch, name, sha256, cause):
    if name == "silent":
        monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.5)
    publish(Download(f"{server.url}/a", "a.jsonl"), Download(f"{server.url}/{name}", "b.jsonl", sha256))
    with pytest.raises(DataError, match=f"{cause}.*Try again, or fetch Boats from the harbour's page"):
        fetch("boats")
    assert not list((tmp_path / "corpora").iterdir())


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
def test_only_the_wanted_members_of_an_archive_are_kept(server, tmp_path, suffix):
    names = ["top/train/1.json", "top/variant/train/1.json", "top/README.md", "top/../1.json"]
    server.files["all"] = pack(suffix, names)
    publish(Download(f"{server.url}/all", f"all.{suffix}", keep=("*/1.json",)))
    folder = fetch("boats")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [folder / "train/1.json"]


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
@pytest.mark.parametrize(("end", "cause"), [(None, "lacks 2.json"), (-6, "cannot be unpacked")])
def test_an_incomplete_archive_leaves_nothing(server, tmp_path, suffix, end, cause):
    server.files["all"] = pack(suffix, ["top/1.json"])[:end]
    publish(Download(f"{server.url}/all", f"all.{suffix}", keep=("1.json", "2.json")))
    with pytest.raises(DataError, match=cause):
        fetch("boats")
    assert not list((tmp_path / "corpora").iterdir())


def test_nothing_is_requested_offline(server, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "true")
    publish(Download(f"{server.url}/a", "a.jsonl"))
    with pytest.raises(DataError, match="not in the cache, and HF_HUB_OFFLINE is set"):
        fetch("boats")
    assert not server.requests


def test_a_corpus_behind_terms_gets_instructions_until_it_is_put_in_the_cache(server, tmp_path):
    publish(instructions="Accept the terms and download it")
    with pytest.raises(DataError, match=r"by hand\. Accept the terms and download it from the harbour's page"):
        fetch("boats")
    (tmp_path / "corpora/boats").mkdir(parents=True)
    (tmp_path / "corpora/boats/a.jsonl").write_bytes(LINE)
    assert fetch("boats") == tmp_path / "corpora/boats"


def test_an_unknown_name_is_told_the_known_ones(server):
    publish()
    with pytest.raises(DataError, match=r"'cars' is unknown\. Choose one of boats, ships"):
        fetch("cars")


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "corpora").write_text("a file")
    publish(Download(f"{server.url}/a", "a.jsonl"))
    with pytest.raises(DataError, match=r"cannot be written.*TODKIT_CACHE"):
        fetch("boats")


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_published_corpus_has_pinned_downloads_or_instructions_and_is_documented(name):
    corpus = PUBLISHED[name]
    assert bool(corpus.downloads) != bool(corpus.instructions)
    assert len({download.path for download in corpus.downloads}) == len(corpus.downloads)
    for download in corpus.downloads:
        assert re.match(r"https://.*/([0-9a-f]{10}[/.]|releases/download/)", download.url)
        assert download.sha256 is None or re.fullmatch("[0-9a-f]{64}", download.sha256)
    assert f"`{name}`" in (Path(__file__).parents[3] / "docs/corpora.md").read_text(encoding="utf-8")
