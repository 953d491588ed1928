"""Read the files of a source, looking inside tar archives as if they were folders."""

import logging
import lzma
import os
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .files import DataFile, find_files, short_list
from .records import DataError, Record
from .splits import split_of_path

logger = logging.getLogger(__name__)

# A file's records, or None for a file that is of no use.
ReadFile = Callable[[DataFile], list[Record] | None]

_UNREADABLE = (tarfile.TarError, OSError, EOFError, lzma.LZMAError, zlib.error)


def read_files(source: str, read: ReadFile) -> tuple[list[Record], list[str]]:
    """The records that `read` finds in a file, folder, archive or glob, and the names of the files it passed over."""
    paths = dict.fromkeys(find_files(source))
    records, passed_over = [], []
    for path in paths:
        file = DataFile(path)
        for name, found in _read_tar(path, read, paths.__contains__) if _is_tar(path) else [(path.name, read(file))]:
            if found is None:
                passed_over.append(name)
            else:
                records += found
    return records, list(dict.fromkeys(passed_over))


def _is_tar(path: Path) -> bool:
    try:
        with tarfile.open(path) as tar:
            return tar.next() is not None  # a run of zero bytes opens as an empty archive
    except _UNREADABLE:
        return False


def _read_tar(
    archive: Path, read: ReadFile, is_read_anyway: Callable[[Path], bool]
) -> Iterator[tuple[str, list[Record] | None]]:
    split = split_of_path(archive)
    # Members go to disk, not to memory, because some readers look for a file's neighbours.
    with TemporaryDirectory(prefix="todkit-") as temporary:
        # One level down, so that a reader that looks in a member's parent folder stays inside.
        folder = Path(temporary, "members").resolve()
        folder.mkdir()
        _unpack(archive, folder)
        for path in find_files(str(folder)):
            if is_read_anyway(archive.parent / path.relative_to(folder)):  # the archive lies beside its unpacked copy
                continue
            try:
                found = read(DataFile(path, unpacked=(archive, folder)))
            except DataError as error:
                raise DataError(str(error).replace(f"{folder}{os.sep}", f"{archive}, member ")) from None
            yield (
                f"{path.name} (in {archive.name})",
                found and [record | {"split": record["split"] or split} for record in found],
            )


def _unpack(archive: Path, folder: Path) -> None:
    """Copy out the bytes of regular files. No link is ever made, so a path that starts inside `folder` stays there."""
    place, not_files = str(archive), []
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                place = f"{archive}, member {member.name}"
                target = (folder / member.name).resolve()
                if not target.is_relative_to(folder):
                    raise DataError(f"{place}: its path leads out of the archive. Pack it again with relative paths.")
                if member.isfile() and (content := tar.extractfile(member)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                elif not member.isdir():
                    not_files.append(member.name)
            # tarfile takes a cut or damaged header for the end, and stops short of a compressed stream's checksum.
            place = str(archive)
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it ends early")
            while tar.fileobj.read(tarfile.RECORDSIZE):
                pass
    except _UNREADABLE as error:
        raise DataError(f"{place} cannot be unpacked: {error}. If it is damaged, fetch it again.") from None
    if not_files:
        logger.warning("%s: passed over links and other special members: %s.", archive, short_list(not_files))
