"""What the Trainers assume of private methods of the installed `Trainer`."""

import inspect
import re
from pathlib import Path

import pytest
from transformers import Trainer

import todkit
from todkit.trainers.dialogue_trainer import DialogueTrainer

# Their reasons are their docstrings, at the end of `DialogueTrainer`. None: it hands on whatever it is given.
OVERRIDDEN = {
    "_run_epoch": None,
    "_evaluate": None,
    "_save": ["output_dir", "state_dict"],
    "_save_checkpoint": ["model", "trial"],
    "_load_from_checkpoint": ["resume_from_checkpoint", "model"],
    "_load_best_model": [],
    "_issue_warnings_after_load": ["load_result"],
}
CALLED = {
    "_get_output_dir": ["trial"],
    "_hp_search_setup": ["trial"],
    "_save_optimizer_and_scheduler": ["output_dir"],
    "_save_scaler": ["output_dir"],
    "_save_rng_state": ["output_dir"],
}
PRIVATE = {name for name in vars(Trainer) if name.startswith("_") and not name.startswith("__")}


def parameters(function):
    return list(inspect.signature(function).parameters)[1:]


@pytest.mark.parametrize("name", [name for name in todkit.__all__ if name.endswith("Trainer")])
def test_only_the_base_overrides_private_methods_and_only_the_listed_ones(name):
    lineage = getattr(todkit, name).__mro__
    own = set(lineage[: lineage.index(Trainer)]) - {DialogueTrainer}
    assert DialogueTrainer in lineage and PRIVATE & vars(DialogueTrainer).keys() == OVERRIDDEN.keys()
    assert not any(PRIVATE & vars(each).keys() for each in own)


@pytest.mark.parametrize("name", OVERRIDDEN)
def test_an_override_gives_its_reason_and_takes_what_the_stock_method_does(name):
    ours, stock = vars(DialogueTrainer)[name], vars(Trainer)[name]
    assert ours.__doc__
    if OVERRIDDEN[name] is None:
        inspect.signature(ours).bind(None, **dict.fromkeys(parameters(stock)))
    else:
        assert parameters(ours) == parameters(stock) == OVERRIDDEN[name]


def test_the_private_methods_that_are_called_are_listed_with_their_parameters():
    source = "".join(file.read_text() for file in Path(inspect.getfile(DialogueTrainer)).parent.rglob("*.py"))
    called = set(re.findall(r"\.(_\w+)\(", source)) & PRIVATE - OVERRIDDEN.keys()
    assert {name: parameters(getattr(Trainer, name)) for name in called} == CALLED
