"""Corpora by name: where their publishers keep them, and fetching them into the cache."""

import hashlib
import logging
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ...errors import DataError
from ..options import MAX_UNPACKED_BYTES
from .archives import members_of
from .cache_folder import cache_folder

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30  # of silence from the server
_CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class Download:
    """One file to fetch. With `keep` it is an archive, and only the members that match one of these globs stay."""

    url: str
    path: str  # inside the corpus's folder
    sha256: str | None = None
    keep: tuple[str, ...] = ()  # relative to the archive's top folder


@dataclass(frozen=True)
class Corpus:
    """A published corpus. One without `downloads` must be fetched by hand, as its `instructions` say."""

    title: str
    page: str
    licence: str
    credit: str
    downloads: tuple[Download, ...] = ()
    instructions: str = ""


def _github(folder: str, files: dict[str, str | None]) -> tuple[Download, ...]:
    """Files and their checksums, under `owner/repository/commit[/folder]`."""
    return tuple(
        Download(f"https://raw.githubusercontent.com/{folder}/{path}", path, sha256) for path, sha256 in files.items()
    )


_SPLITS = ("train", "dev", "test")
_MULTIWOZ_DATA = "budzianowski/multiwoz/fe0c8e65cf/data"
_MULTIWOZ_LICENCE = "MIT (the repository), CC BY 4.0 (the Cambridge deposit)"

# Checksums are those of the files at the pinned commit. Where there is none, we have not seen the file.
CORPORA: dict[str, Corpus] = {
    "sgd": Corpus(
        "Schema-Guided Dialogue",
        "https://github.com/google-research-datasets/dstc8-schema-guided-dialogue",
        "CC BY-SA 4.0",
        "Rastogi et al. 2020",
        (
            Download(
                "https://github.com/google-research-datasets/dstc8-schema-guided-dialogue/archive/e852981ae3.tar.gz",
                "sgd.tar.gz",
                keep=tuple(f"{split}/{name}" for split in _SPLITS for name in ("dialogues_*.json", "schema.json")),
            ),
        ),
    ),
    "multiwoz": Corpus(
        "MultiWOZ 2.1",
        "https://github.com/budzianowski/multiwoz",
        _MULTIWOZ_LICENCE,
        "Budzianowski et al. 2018, Eric et al. 2019",
        (
            Download(
                f"https://raw.githubusercontent.com/{_MULTIWOZ_DATA}/MultiWOZ_2.1.zip",
                "MultiWOZ_2.1.zip",
                keep=("data.json", "valListFile.*", "testListFile.*", "ontology.json"),
            ),
        ),
    ),
    "multiwoz22": Corpus(
        "MultiWOZ 2.2",
        "https://github.com/budzianowski/multiwoz/tree/master/data/MultiWOZ_2.2",
        "MIT",
        "Budzianowski et al. 2018, Eric et al. 2019, Zang et al. 2020",
        _github(
            f"{_MULTIWOZ_DATA}/MultiWOZ_2.2",
            {
                "schema.json": "ae9e2390f38fb967af64623c2f4f7e0c636fb377ad523b582a03161d3ddbdf68",
                "dialog_acts.json": None,
                **{
                    f"{split}/dialogues_{number:03}.json": None
                    for split, count in zip(_SPLITS, (17, 2, 2), strict=True)
                    for number in range(1, count + 1)
                },
            },
        ),
    ),
    "taskmaster": Corpus(
        "Taskmaster-1",
        "https://github.com/google-research-datasets/Taskmaster/tree/master/TM-1-2019",
        "CC BY 4.0",
        "Byrne et al. 2019, Google LLC",
        _github(
            "google-research-datasets/Taskmaster/d92cb6af30/TM-1-2019",
            {
                "train-dev-test/train.csv": "88e48f53524ed123dfc57733ccc23f80e176d1e057d7ea46a62a01ddce02626e",
                "train-dev-test/dev.csv": "d83a6f413f45e01b376d611aadf07fd0fc49f6cedffb4ffff7e7b1f8393c13bf",
                "train-dev-test/test.csv": "1938698dc98b71c5256c05da092dff0d4f9eff224ec413b3c3eed57bc0bca928",
                "self-dialogs.json": None,
                "woz-dialogs.json": None,
            },
        ),
    ),
    "woz": Corpus(
        "WOZ 2.0",
        "https://github.com/nmrksic/neural-belief-tracker/tree/master/data/woz",
        "Apache-2.0",
        "Wen et al. 2017, Mrkšić et al. 2017",
        _github(
            "nmrksic/neural-belief-tracker/63b5933d86/data/woz",
            {
                "woz_train_en.json": "7cd9e971553e5f3e80bb0c93164bf4c619c7f49f45d636a0512474cdeb074485",
                "woz_validate_en.json": "ae1ea9067fd05c0179d349f140b38de1b2db587d5bfcb4f99ef0d77474ab00ad",
                "woz_test_en.json": "3673e433b21a6b0d74e9144bd059e64b29bc3e1c5dc0e18654a98ec597c0d72c",
            },
        )
        + _github(
            "nmrksic/neural-belief-tracker/63b5933d86/ontologies",
            {"ontology_dstc2_en.json": "7b8bed8b0b3d32934984c2fe4efff76ba23799f41bd968a55fbb9169a38fc6ae"},
        ),
    ),
    "dstc2": Corpus(
        "DSTC2",
        "https://github.com/matthen/dstc/releases/tag/v1",
        "GPL-3.0 (the data repository's licence)",
        "Henderson, Thomson and Williams 2014",
        tuple(
            Download(f"https://github.com/matthen/dstc/releases/download/v1/{name}", name)
            for name in ("dstc2_traindev.tar.gz", "dstc2_test.tar.gz")
        ),
    ),
    "gsim": Corpus(
        "Sim-M and Sim-R",
        "https://github.com/google-research-datasets/simulated-dialogue",
        'none stated, provided "as is"',
        "Shah et al. 2018",
        _github(
            "google-research-datasets/simulated-dialogue/9c5752ffa6",
            {f"{domain}/{split}.json": None for domain in ("sim-M", "sim-R") for split in _SPLITS},
        ),
    ),
    "clinc150": Corpus(
        "CLINC150",
        "https://github.com/clinc/oos-eval",
        "CC BY 3.0",
        "Larson et al. 2019",
        _github(
            "clinc/oos-eval/828f809393/data",
            {"data_full.json": "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0"},
        ),
    ),
    "banking77": Corpus(
        "BANKING77",
        "https://github.com/PolyAI-LDN/task-specific-datasets",
        "CC BY 4.0",
        "Casanueva et al. 2020",
        _github(
            "PolyAI-LDN/task-specific-datasets/57ec275d80/banking_data",
            {
                "train.csv": "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
                "test.csv": "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
            },
        ),
    ),
    "camrest": Corpus(
        "CamRest676",
        "https://www.repository.cam.ac.uk/handle/1810/260970",
        "CC BY 4.0 (according to ConvLab-3's data card)",
        "Wen et al. 2016",
        instructions="Download the archive with CamRest676.json",
    ),
    "kvret": Corpus(
        "KVRET (SMD)",
        "https://nlp.stanford.edu/blog/a-new-multi-turn-multi-domain-task-oriented-dialogue-dataset/",
        "none found",
        "Eric et al. 2017",
        instructions="Download the archive with kvret_train_public.json",
    ),
    "metalwoz": Corpus(
        "MetaLWOZ",
        "https://www.microsoft.com/en-us/download/58389",
        "Microsoft Research's terms, which forbid distribution",
        "Microsoft Research",
        instructions="Accept the terms and download the archive",
    ),
    "msr-e2e": Corpus(
        "MSR-E2E",
        "https://github.com/xiul-msr/e2e_dialog_challenge",
        "Microsoft's terms, which forbid distribution",
        "Microsoft",
        instructions="Accept the terms and download data/movie_all.tsv, restaurant_all.tsv and taxi_all.tsv",
    ),
    "frames": Corpus(
        "Frames",
        "https://www.microsoft.com/en-us/research/project/frames-dataset/",
        "Maluuba's terms, which forbid distribution",
        "Maluuba",
        instructions="Accept the terms and download frames.json",
    ),
}
CORPORA |= {"smd": CORPORA["kvret"], "multiwoz21": CORPORA["multiwoz"]}


def fetch(name: str) -> Path:
    """The folder in the cache that holds a corpus of `CORPORA`, which is downloaded if it is not there.

    Raises:
        DataError: The name is unknown, the corpus must be fetched by hand, or the download fails and leaves nothing.
    """
    if name not in CORPORA:
        raise DataError(f"The corpus {name!r} is unknown. Choose one of {', '.join(CORPORA)}.")
    corpus = CORPORA[name]
    first_name = next(other for other in CORPORA if CORPORA[other] is corpus)  # all its names share one folder
    folder = cache_folder() / "corpora" / first_name
    # A warning, so that it shows where logging is not set up.
    logger.warning("%s is by %s. Licence: %s. See %s", corpus.title, corpus.credit, corpus.licence, corpus.page)
    if _is_filled(folder):
        return folder
    by_hand = f"from {corpus.page} and give the path in place of the name, or put it in {folder}."
    if not corpus.downloads:
        raise DataError(f"{corpus.title} must be fetched by hand. {corpus.instructions} {by_hand}")
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise DataError(
            f"{corpus.title} is not in the cache, and HF_HUB_OFFLINE is set. Unset it, or fetch the corpus {by_hand}"
        )
    try:
        _fill(folder, corpus.downloads)
    except DataError as error:
        raise DataError(f"{error}. Nothing was kept. Try again, or fetch {corpus.title} {by_hand}") from None
    except OSError as error:
        raise DataError(f"{folder} cannot be written: {error}. Set TODKIT_CACHE to another folder.") from None
    return folder


def _is_filled(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _fill(folder: Path, downloads: tuple[Download, ...]) -> None:
    """The folder appears by one rename, so it is whole if it is there."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as temporary:
        staged = Path(temporary, folder.name).resolve()
        for download in downloads:
            path = staged / download.path
            path.parent.mkdir(parents=True, exist_ok=True)
            _save(download, path)
            if download.keep:
                _unpack_kept(download, path)
                path.unlink()
        try:
            staged.rename(folder)
        except OSError:
            if not _is_filled(folder):  # else another process was quicker
                raise


def _save(download: Download, path: Path) -> None:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for chunk in _chunks(download):
            digest.update(chunk)
            file.write(chunk)
    if download.sha256 not in (None, digest.hexdigest()):
        raise DataError(f"{download.url} has the checksum {digest.hexdigest()}, not {download.sha256}")


def _chunks(download: Download) -> Iterator[bytes]:
    from http.client import HTTPException  # these are slow to import
    from urllib.request import urlopen

    from tqdm import tqdm

    received = 0
    try:
        with urlopen(download.url, timeout=TIMEOUT_SECONDS) as response:
            size = response.length  # None if the server does not say
            if response.headers.get_content_type() == "text/html":  # such as a network's sign-in page
                raise HTTPException("the answer is a web page")
            with tqdm(desc=download.path, total=size, unit="B", unit_scale=True, leave=False) as bar:
                while chunk := response.read(_CHUNK_BYTES):
                    received += len(chunk)
                    if received > MAX_UNPACKED_BYTES:
                        raise HTTPException(f"it is larger than {MAX_UNPACKED_BYTES:,} bytes")
                    bar.update(len(chunk))
                    yield chunk
            if not received or size not in (None, received):
                raise HTTPException(f"it ended after {received:,} bytes")
    except (OSError, HTTPException) as error:
        raise DataError(f"{download.url} cannot be downloaded: {error}") from None


def _unpack_kept(download: Download, archive: Path) -> None:
    folder, unmatched, total = archive.parent, set(download.keep), 0
    try:
        if (members := members_of(archive)) is None:
            raise tarfile.ReadError("it is no tar or zip archive")
        for name, size, open_member in members:
            inner = PurePosixPath("/", *PurePosixPath(name).parts[1:])  # from a root, so that a glob matches it whole
            matched = {glob for glob in download.keep if inner.match(f"/{glob}")}
            target = folder.joinpath(*inner.parts[1:]).resolve()
            if matched and target.is_relative_to(folder) and open_member and (content := open_member()):
                if (total := total + size) > MAX_UNPACKED_BYTES:
                    raise DataError(f"{download.url} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes")
                unmatched -= matched
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
    except (tarfile.TarError, zipfile.BadZipFile, OSError, EOFError, zlib.error) as error:
        raise DataError(f"{download.url} cannot be unpacked: {error}") from None
    if unmatched:
        raise DataError(f"{download.url} lacks {', '.join(sorted(unmatched))}")
