"""What a Rasa bot's config.yml has Duckling find."""

from contextlib import suppress
from pathlib import Path

from yaml import YAMLError
from yaml.constructor import BaseConstructor

from ...errors import DataError
from ..io.files import DataFile
from ..io.neighbours import parsed_once
from ..io.nodes import Node
from .builder_types import builder_type
from .rasa_yaml import compose

_USUAL_DIMENSIONS = ["time", "number", "amount-of-money", "duration", "email", "phone-number", "url"]


@parsed_once
def duckling_types(path: Path) -> dict[str, str]:
    """Return each of Duckling's dimensions that todkit has, with its type. Its `time` is a date too."""
    with suppress(DataError, YAMLError):  # the training data does not depend on this file
        root = compose(DataFile(path).quietly())
        for part in Node(BaseConstructor().construct_document(root) if root else {}).get("pipeline") or ():
            if "Duckling" in part["name"].text:
                names = part["dimensions"].texts() if part.get("dimensions") else _USUAL_DIMENSIONS
                types = {
                    name: "datetime" if name == "time" else builder_type(name) for name in names if name != "ordinal"
                }
                return {name: own for name, own in types.items() if own}
    return {}
