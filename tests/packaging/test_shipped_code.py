"""The code that is saved with a checkpoint is what that kind of model needs to run, and runs without todkit."""

import ast
import json
import os
import sys

import pytest

from tests.exports import saved
from tests.fresh import printed_by
from tests.hub import WITHOUT_TODKIT
from tests.multitask import all_and_singles
from tests.tasks import CAUSAL, HOTEL, assert_same_answers, lively_model
from todkit.configuration.shipping import endpoint_files

# A kind of model -> the modules that only it and the multi-task model may ship
OWN_MODULES = {
    "pretrain": {"modeling_tod_pretraining", "modeling_tod_heads_masked_lm"},
    "prototypes": {"inference_processors_intent"},
    "entities": {"inference_tagging", "modeling_tod_heads_tagger"},
    "acts": {"inference_processors_acts"},
    "schema": {"configuration_schema", "configuration_ontology", "inference_beliefs", "modeling_tod_heads_carryover"},
    "response": {"inference_response_index"},
    "all": {"modeling_tod_multitask"},
    "persona": {"configuration_persona", "modeling_tod_backbones_decoder", "modeling_tod_kernels_routes"},
}
NEVER_SHIPPED = ("conversion", "checkpoints", "turn_cache", "trainers", "corpora", "onnx", "pipeline")
# These come with transformers and torch.
LIBRARIES = {"transformers", "torch", "numpy", "tokenizers", "safetensors", "huggingface_hub", "jinja2"}
ASK_HANDLERS = """
import json, runpy
handlers = (runpy.run_path(f"{{kind}}/handler.py")["EndpointHandler"](kind) for kind in {kinds!r})
print(json.dumps([handler({{"inputs": {dialogue!r}}}) for handler in handlers]))
"""


@pytest.fixture
def answers(backbone, tokenizer, make_model, make_persona_model, persona_tokenizer, tmp_path):
    """Each kind's answer to HOTEL. Its checkpoint is in a folder of that name."""
    models = {"pretrain": make_model(), "all": all_and_singles(backbone, tokenizer)[0], "persona": make_persona_model()}
    found = {}
    for kind in OWN_MODULES:
        model = models.get(kind) or lively_model(kind, backbone, tokenizer, **CAUSAL)
        own = persona_tokenizer if kind == "persona" else tokenizer
        saved(model, own, tmp_path / kind)
        (found[kind],) = model.answer(own, [HOTEL])
    return found


def imported_libraries(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_a_checkpoint_holds_no_code_of_other_models_and_needs_no_other_library(answers, tmp_path):
    for kind, own in OWN_MODULES.items():
        files = list((tmp_path / kind).glob("*.py"))
        modules = {file.stem.removeprefix("todkit_") for file in files}
        allowed = OWN_MODULES.keys() - {"pretrain", "persona"} if kind == "all" else {kind}
        assert own <= modules
        assert not modules & {module for other in OWN_MODULES.keys() - allowed for module in OWN_MODULES[other]}
        assert not [module for module in modules if any(part in module for part in NEVER_SHIPPED)]
        assert {name for file in files for name in imported_libraries(file)} <= LIBRARIES | sys.stdlib_module_names


def test_the_endpoints_handler_gives_each_kinds_answers_without_todkit(answers, tmp_path):
    for kind in answers:
        (tmp_path / kind / "handler.py").write_bytes(endpoint_files(tmp_path / kind)["handler.py"])
    code = WITHOUT_TODKIT + ASK_HANDLERS.format(kinds=list(answers), dialogue=HOTEL)
    printed = printed_by(code, tmp_path, {**os.environ, "HF_MODULES_CACHE": str(tmp_path / "modules")})
    assert_same_answers(json.loads(printed.splitlines()[-1]), list(answers.values()))
