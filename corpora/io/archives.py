"""Walk the files of a source, looking inside tar and zip archives as if they were folders."""

import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from ...errors import DataError
from .. import options as limits
from ..options import ReadOptions, Skipped
from ..records import Record
from ..splits import split_of_path
from .files import DataFile, find_files

# A file's records, or None for a file that is of no use.
ReadFile = Callable[[DataFile], Iterator[Record] | list[Record] | None]

# zipfile raises the last two for a password and for an unknown compression.
_UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, OSError, EOFError, ValueError, lzma.LZMAError, zlib.error)
_UNREADABLE_ZIP = (RuntimeError, NotImplementedError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


class Walk:
    """One pass over a source. `passed_over` names the files of no use, and `skipped` counts what else was left out."""

    def __init__(self, read: ReadFile, options: ReadOptions | None = None) -> None:
        self.read, self.options = read, options or ReadOptions()
        self.skipped = Skipped()
        self.passed_over: list[str] = []
        self._bytes = self._members = 0  # unpacked from the outermost archive

    def records(self, source: str) -> Iterator[Record]:
        """The records that `read` finds in a file, folder, archive or glob."""
        paths = dict.fromkeys(find_files(source))
        for path in paths:
            self._bytes = self._members = 0
            yield from self._file(DataFile(path, None, self.options, self.skipped), path.name, paths.__contains__, 0)

    def _file(self, file: DataFile, name: str, is_read_anyway: Callable[[Path], bool], depth: int) -> Iterator[Record]:
        if members := members_of(file.path):
            yield from self._archive(file.path, members, is_read_anyway, depth + 1)
        elif (records := self.read(file)) is None:
            self.passed_over.append(name)
        else:
            yield from records

    def _archive(
        self, archive: Path, members: Iterator[_Member], is_read_anyway: Callable[[Path], bool], depth: int
    ) -> Iterator[Record]:
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise DataError(f"{archive} lies inside {depth - 1} other archives, which is the limit. Unpack it first.")
        split = split_of_path(archive)
        # Members go to disk, not to memory, because some readers look for a file's neighbours.
        with TemporaryDirectory(prefix="todkit-") as temporary:
            # One level down, so that a reader that looks in a member's parent folder stays inside.
            folder = Path(temporary, "members").resolve()
            folder.mkdir()
            self._unpack(archive, members, folder)

            def located(text: str) -> str:
                return text.replace(f"{folder}{os.sep}", f"{archive}, member ")

            paths = dict.fromkeys(find_files(str(folder)))
            try:
                for path in paths:
                    if is_read_anyway(archive.parent / path.relative_to(folder)):
                        self.skipped.add("members of an archive that also lie unpacked beside it", str(path))
                        continue
                    file = DataFile(path, (archive, folder), self.options, self.skipped)
                    for record in self._file(file, f"{path.name} (in {archive.name})", paths.__contains__, depth):
                        yield {**record, "split": record["split"] or split}
            except DataError as error:
                raise type(error)(located(str(error))) from None
            self.skipped.notes[:] = map(located, self.skipped.notes)
            self.skipped.first.update({reason: located(place) for reason, place in self.skipped.first.items()})

    def _unpack(self, archive: Path, members: Iterator[_Member], folder: Path) -> None:
        """Copy out the bytes of regular files. No link is ever made, so a path that starts in `folder` stays there."""
        place = str(archive)
        try:
            for member in members:
                place = f"{archive}, member {member.name}"
                self._count(place, member.size)
                target = (folder / member.name.replace("\\", "/")).resolve()
                if not target.is_relative_to(folder):
                    raise DataError(f"{place}: its path leads out of the archive. Pack it again with relative paths.")
                if member.open is None or (content := member.open()) is None:
                    self.skipped.add("links and other special members of archives", place)
                else:
                    if target.exists():
                        self.skipped.add("members of archives that a later one of the same name replaces", place)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with content, target.open("wb") as copy:
                        shutil.copyfileobj(content, copy)  # both libraries stop at the size that was counted
                place = str(archive)
        except DataError:
            raise
        except _UNREADABLE + _UNREADABLE_ZIP as error:
            raise DataError(f"{place} cannot be unpacked: {error}. If it is damaged, fetch it again.") from None

    def _count(self, place: str, size: int) -> None:
        self._bytes, self._members = self._bytes + size, self._members + 1
        if self._bytes > limits.MAX_UNPACKED_BYTES or self._members > limits.MAX_MEMBERS:
            raise DataError(
                f"{place}: the archive unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES / 2**30:g} GiB in "
                f"{limits.MAX_MEMBERS:,} files. If that is right, unpack it yourself and name the folder."
            )


def members_of(path: Path) -> Iterator[_Member] | None:
    """An archive's members, or None for any other file."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(4) == b"PK\x03\x04"
        if is_zip:
            return None if _is_document(path) else _zip_members(path)
        with tarfile.open(path) as tar:
            return _tar_members(path) if tar.next() else None  # a run of zero bytes opens as an empty archive
    except _UNREADABLE:
        return None


def _is_document(path: Path) -> bool:
    """Workbooks and other office documents are zip files too."""
    try:
        with zipfile.ZipFile(path) as archive:
            return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))
    except _UNREADABLE + _UNREADABLE_ZIP:
        return False


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        # The largest first, so that an archive past the limit is refused before much is written.
        for info in sorted(archive.infolist(), key=lambda info: -info.file_size):
            if not info.is_dir():
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                yield _Member(info.filename, info.file_size, None if is_link else partial(archive.open, info))


def _tar_members(path: Path) -> Iterator[_Member]:
    with tarfile.open(path) as tar:
        for member in tar:
            if not member.isdir():
                yield _Member(member.name, member.size, partial(tar.extractfile, member) if member.isfile() else None)
        # tarfile takes a cut or damaged header for the end, and stops short of a compressed stream's checksum.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it ends early")
        while tar.fileobj.read(tarfile.RECORDSIZE):
            pass
