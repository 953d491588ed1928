"""The slots and forms of Rasa's domain.yml, as a schema."""

import re

from yaml.constructor import BaseConstructor

from ...dialogue import Json
from ...errors import DataError
from ..io.files import DataFile
from ..io.nodes import Node, WrongShape
from .rasa_yaml import compose

_RASAS_OWN = ("requested_slot", "session_started_metadata")
_SET_BY_CODE = {"custom", "controlled"}  # types of mapping


def read_domain(file: DataFile) -> dict[str, Json]:
    """Return the slots that a user fills. The bot's question for a slot is its description."""
    root = compose(file)
    try:
        return _slots(Node(BaseConstructor().construct_document(root) if root else {}))
    except WrongShape as error:
        raise DataError(f"{file.path} is read as a Rasa domain, and {error}.") from None


def _section(node: Node, key: str) -> Node:
    """Return what lies under a key, which YAML lets people leave empty."""
    return (node and node.get(key)) or Node({}, key)


def _required(form: Node) -> list[str]:
    """Rasa 3 lists a form's slots. Rasa 2 has them as keys, at first without `required_slots` above them."""
    slots = form.get("required_slots", form.value) if form else Node([])
    return list(slots.fields) if isinstance(slots.value, dict) else slots.texts() if slots else []


def _slots(domain: Node) -> dict[str, Json]:
    forms = {name: _required(form) for name, form in _section(domain, "forms").items()}
    declared, responses, schema = _section(domain, "slots"), _section(domain, "responses"), dict[str, Json]()
    for name in dict.fromkeys([*declared.fields, *(name for names in forms.values() for name in names)]):
        slot, owners = _section(declared, name), [form for form, names in forms.items() if name in names]
        mappings = {each["type"].text for each in slot.get("mappings") or ()}
        if name in _RASAS_OWN or (not owners and "mappings" in slot.fields and mappings <= _SET_BY_CODE):
            continue
        keys = [*(f"utter_ask_{form}_{name}" for form in owners), f"utter_ask_{name}"]
        questions = (each.get("text", "").text for key in keys for each in responses.get(key) or ())
        schema[name] = {
            "description": re.sub(r"\s*{\w*}", "", next(questions, "")),
            "values": ["true", "false"] if slot.get("type").value == "bool" else slot.get("values").value or None,
            "service": owners[0] if len(owners) == 1 < len(forms) else None,
        }
    return schema
