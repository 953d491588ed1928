"""A persona as a caller may give it."""

import os
from typing import cast

from ..corpora.persona_files import names_a_file, read_persona_file
from ..tokenization.personas import Persona, as_persona, read_persona


def with_file_read(persona: object) -> Persona:
    if not names_a_file(persona):
        return cast(Persona, persona)
    read = read_persona_file(cast(str | os.PathLike[str], persona))
    return read_persona(read) if isinstance(read, str) else as_persona(cast(Persona, read))
