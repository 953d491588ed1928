"""Download files into a folder. A broken transfer goes on where it stopped, in this run or the next."""

import json
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...errors import DataError
from ..findings import Findings
from .archives import Unpacker
from .files import digest_of

_CHECKSUMS = ".checksums.json"
_WAITS = (1, 2, 4)  # seconds before a failing server is asked again


class Download(NamedTuple):
    """One file to fetch. With `keep` it is an archive, and only the members that match one of these globs stay."""

    url: str
    path: str  # inside the corpus's folder
    sha256: str | None = None
    keep: Sequence[str] = ()  # relative to the archive's top folder


def is_whole(folder: Path) -> bool:
    """Whether a folder's files are as they were downloaded. One that was filled by hand is taken as it is."""
    if not (folder / _CHECKSUMS).exists():
        return folder.is_dir() and any(folder.iterdir())
    try:
        return all(digest_of(folder / name) == digest for name, digest in json.loads((folder / _CHECKSUMS).read_text()))
    except (ValueError, TypeError):
        return False


def fill(folder: Path, downloads: Sequence[Download]) -> None:
    from filelock import FileLock  # slow to import

    parts = folder.with_name(f".{folder.name}.parts")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if is_whole(folder):  # another process was quicker
            return
        parts.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=parts) as unpacked:
            files: dict[str, Path] = {}
            for number, download in enumerate(downloads):
                path = parts / download.path.replace("/", "-")
                try:
                    _save(download, path)
                    files |= _kept(download, path, Path(unpacked, str(number))) or {download.path: path}
                except DataError:
                    path.unlink(missing_ok=True)
                    raise
            # The checksums come first, so that a folder that is half filled counts as damaged.
            folder.mkdir(exist_ok=True)
            (folder / _CHECKSUMS).write_text(json.dumps([(name, digest_of(path)) for name, path in files.items()]))
            for name, path in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(path, folder / name)
        shutil.rmtree(parts)


def _save(download: Download, path: Path) -> None:
    from huggingface_hub.errors import HfHubHTTPError  # these are slow to import
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import httpx

    part = path.with_name(f"{path.name}.part")
    waits, headers = iter(_WAITS), {"Accept-Encoding": "identity"}  # a range must count the bytes that are saved
    while not path.exists():
        try:
            with part.open("ab") as file:  # `http_get` resumes after a lost connection, but not after a server's error
                http_get(download.url, file, resume_size=file.tell(), headers=headers, displayed_filename=download.path)
            part.rename(path)
        except httpx.HTTPError as error:
            status = error.response.status_code if isinstance(error, HfHubHTTPError) else 0
            if status == 416 and part.stat().st_size:  # the server has nothing after what was kept
                part.unlink()
            elif status >= 500 and (wait := next(waits, None)):
                time.sleep(wait)
            else:
                raise DataError(f"{download.url} cannot be downloaded: {status or error}.") from None
    with path.open("rb") as saved:
        start = saved.read(100).lstrip().lower()
    if not start or start.startswith((b"<!doctype html", b"<html")):  # such as a network's sign-in page
        raise DataError(f"{download.url} gave {'a web page' if start else 'nothing'}.")
    if download.sha256 not in (None, digest := digest_of(path)):
        raise DataError(f"{download.url} has the checksum {digest}, not {download.sha256}.")


def _kept(download: Download, archive: Path, folder: Path) -> dict[str, Path]:
    if not download.keep:
        return {}
    Unpacker(Findings()).unpack(archive, folder)
    found = {glob: list(folder.glob(f"*/{glob}")) for glob in download.keep}
    if missing := [glob for glob, paths in found.items() if not paths]:
        raise DataError(f"{download.url} lacks {', '.join(missing)}.")
    return {"/".join(path.relative_to(folder).parts[1:]): path for paths in found.values() for path in paths}
