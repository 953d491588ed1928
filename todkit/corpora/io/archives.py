"""Unpack tar and zip archives within the limits, and walk a source's files as if its archives were folders."""

import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tarfile import TarInfo
from tempfile import TemporaryDirectory

from ...dialogue import Record
from ...errors import DataError
from .. import options as limits
from ..findings import Findings
from ..options import ReadOptions
from ..split_names import split_of_file
from .files import DataFile, SourceFiles, find_files, is_backup

MemberFilter = Callable[[TarInfo, str], TarInfo | None]

# zipfile raises a RuntimeError for a password and for an unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)
_UNREADABLE = (*_DAMAGE, OSError, EOFError, ValueError, RuntimeError)


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def zip_members(path: Path) -> dict[str, int]:
    """The unpacked size of each member of a zip file, or nothing for a damaged one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}
    except _UNREADABLE:
        return {}


def _is_archive(path: Path) -> bool:
    try:
        if _is_zip(path):  # workbooks and other office documents are zip files too
            return zip_members(path).keys().isdisjoint(("[Content_Types].xml", "mimetype"))
        with tarfile.open(path) as tar:
            return bool(tar.next())  # a run of zero bytes opens as an empty archive
    except _UNREADABLE:
        return False


class Unpacker:
    """Holds an archive, together with the archives inside it, to the limits."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._bytes, self._members = findings, 0, 0

    def unpack(self, archive: Path, folder: Path) -> None:
        """Write the regular files into `folder`. No link is ever made."""
        names: set[Path] = set()

        def admit(member: TarInfo, destination: str) -> TarInfo | None:
            place = f"{archive}, member {member.name}"
            self._bytes, self._members = self._bytes + member.size, self._members + 1
            if self._bytes > limits.MAX_UNPACKED_BYTES or self._members > limits.MAX_MEMBERS:
                raise DataError(
                    f"{place}: the archive unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES / 2**30:g} GiB "
                    f"in {limits.MAX_MEMBERS:,} files. If that is right, unpack it yourself and name the folder."
                )
            if not member.isfile():
                self._findings.skip("links and other special members of archives", place)
                return None
            if Path(member.name) in names:
                self._findings.skip("members of archives that a later one of the same name replaces", place)
            names.add(Path(member.name))
            return tarfile.data_filter(member, destination)

        try:
            (_unzip if _is_zip(archive) else _untar)(archive, folder, admit)
        except tarfile.FilterError as error:
            place = f"{archive}, member {error.tarinfo.name}"
            raise DataError(f"{place}: its path leads out of the archive. Pack it again with relative paths.") from None
        except DataError:
            raise
        except _UNREADABLE as error:
            raise DataError(f"{archive} cannot be unpacked: {error}. If it is damaged, fetch it again.") from None


def _unzip(archive: Path, folder: Path, admit: MemberFilter) -> None:
    with zipfile.ZipFile(archive) as zipped:
        for entry in zipped.infolist():
            entry.filename = entry.filename.replace("\\", "/")  # as PowerShell writes them
            member = TarInfo(entry.filename)
            member.size = entry.file_size
            member.type = tarfile.SYMTYPE if stat.S_ISLNK(entry.external_attr >> 16) else tarfile.REGTYPE
            if not entry.is_dir() and admit(member, str(folder)):
                zipped.extract(entry, folder)


def _untar(archive: Path, folder: Path, admit: MemberFilter) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            if not member.isdir():
                tar.extract(member, folder, set_attrs=False, filter=admit)
        # tarfile takes a cut or damaged header for the end, and stops short of a compressed stream's checksum.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it ends early")
        while tar.fileobj.read(tarfile.RECORDSIZE):
            pass


def walk(
    source: str, read: Callable[[DataFile], Iterable[Record]], options: ReadOptions, findings: Findings
) -> Iterator[Record]:
    """The records that `read` finds in a file, folder, archive or glob."""

    def data_files(named: str) -> SourceFiles:
        paths = dict.fromkeys(find_files(named))
        for backup in [path for path in paths if is_backup(path, paths) and path != Path(named).expanduser()]:
            findings.skip("backups", str(backup))
            del paths[backup]
        return SourceFiles(paths)

    def visit(file: DataFile, unpacker: Unpacker, depth: int) -> Iterator[Record]:
        archive = file.path
        if not _is_archive(archive):
            yield from read(file)
            return
        if depth == limits.MAX_ARCHIVE_DEPTH:
            raise DataError(f"{archive} lies inside {depth} other archives, which is the limit. Unpack it first.")
        # Members go to disk, not to memory, because some readers look for a file's neighbours.
        with TemporaryDirectory(prefix="todkit-") as temporary:
            # One level down, so that a reader that looks in a member's parent folder stays inside.
            folder, split = Path(temporary, "members").resolve(), split_of_file(archive, file.among)
            folder.mkdir()
            with findings.renaming(lambda text: text.replace(f"{folder}{os.sep}", f"{archive}, member ")):
                unpacker.unpack(archive, folder)
                for path in (paths := data_files(str(folder))):
                    if (copy := archive.parent / path.relative_to(folder)) in file.among and copy != archive:
                        findings.skip("members of an archive that also lie unpacked beside it", str(path))
                        continue
                    for record in visit(DataFile(path, (file, folder), options, findings, paths), unpacker, depth + 1):
                        yield {**record, "split": record["split"] or split}

    for path in (paths := data_files(source)):
        yield from visit(DataFile(path, None, options, findings, paths), Unpacker(findings), 0)
