"""What to do for a corpus that lacks the lists of its splits."""

from ...errors import DataError
from ..io.files import DataFile
from ..split_names import split_of_file


def named_split(file: DataFile) -> str | None:
    """Return the split that the name of the file, of its folder or of its archive gives."""
    split = split_of_file(file.path, file.among, list)
    return named_split(file.archive) if split is None and file.archive else split


def missing_lists(file: DataFile, names: str) -> DataError:
    return DataError(
        f"{file.path} needs {names} beside it, or its dev and test dialogues would be trained on. Fetch that from the "
        "corpus's release. If the file holds only one split, put it in a folder named train, dev or test."
    )
