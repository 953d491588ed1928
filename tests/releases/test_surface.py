"""Every name, keyword, field and flag of each pinned release is still accepted, and has the default that it had."""

import json
from functools import reduce
from pathlib import Path

import pytest

import todkit
import todkit.corpora.ontology
from tools.pin_release import definitions_of, fields_of, flags_of, parameters

SURFACES = {path.parent.name: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*/surface.json")}


def each(kind):
    entries = [
        pytest.param(name.removeprefix(kind).strip(), pinned, id=f"{release} {name}")
        for release, surface in sorted(SURFACES.items())
        for name, pinned in surface.items()
        if name.split()[0] == kind
    ]
    assert entries
    return pytest.mark.parametrize(("name", "pinned"), entries)


@each("names")
def test_every_name_is_public_and_of_its_kind(name, pinned):
    assert pinned.keys() <= set(todkit.__all__)
    for public, bases in pinned.items():
        assert set(bases) <= {base.__name__ for base in getattr(getattr(todkit, public), "__mro__", ())}, public


@each("call")
def test_a_call_takes_its_arguments_by_position_and_by_name(name, pinned):
    *path, last = name.split(".")
    owner = reduce(getattr, path, todkit)
    current = parameters(definitions_of(owner, last) if isinstance(owner, type) else [getattr(owner, last)])
    assert current["positional"][: len(pinned["positional"])] == pinned["positional"]
    assert current["takes_others"] or not pinned["takes_others"]
    for keyword, default in pinned["keywords"].items():
        assert keyword in current["keywords"] or (default == "stock" and current["takes_others"]), keyword
        assert default in ("required", "stock") or current["keywords"][keyword] in (default, "stock"), keyword
    assert all(keyword in pinned["keywords"] for keyword, each in current["keywords"].items() if each == "required")


@each("fields")
def test_fields_keep_their_defaults(name, pinned):
    current = fields_of(getattr(todkit, name))
    assert {field: current.get(field) for field in pinned} == pinned


@each("todkit")
def test_a_command_takes_its_flags(name, pinned):
    current = flags_of(name)
    assert not pinned.keys() - current.keys()
    for flag, (count, *choices) in pinned.items():
        current_count, *current_choices = current[flag]
        assert current_count in (count, {None: "?", 0: "?", "+": "*"}.get(count, count)), flag
        assert not current_choices or set() < set(choices) <= set(current_choices), flag
