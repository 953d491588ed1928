"""The code that is saved with a checkpoint is what that kind of model needs to run, and runs without todkit."""

import ast
import inspect
import json
import os
import re
import sys
from collections import Counter

import pytest

import todkit
from tests.exports import saved
from tests.fresh import printed_by
from tests.hub import WITHOUT_TODKIT
from tests.multitask import all_and_singles
from tests.tasks import CAUSAL, HOTEL, assert_same_answers, lively_model
from todkit.configuration.shipping import endpoint_files, gather_sources
from todkit.jobs import JOBS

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
        assert len(files) == 2
        headings = (name for file in files for name in re.findall(r"(?m)^# todkit\.(\S+)$", file.read_text()))
        modules = {name.replace(".", "_") for name in headings}
        allowed = OWN_MODULES.keys() - {"pretrain", "persona"} if kind == "all" else {kind}
        assert own <= modules
        assert not modules & {module for other in OWN_MODULES.keys() - allowed for module in OWN_MODULES[other]}
        assert not [module for module in modules if any(part in module for part in NEVER_SHIPPED)]
        assert {name for file in files for name in imported_libraries(file)} <= LIBRARIES | sys.stdlib_module_names


def meanings(source):
    """Yield each name that a module binds, with what it binds it to."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = getattr(node, "module", None)
            yield from ((each.asname or each.name, (origin, each.name)) for each in node.names)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, ast.dump(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
            yield from ((each.id, ast.dump(node)) for each in names)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_no_name_has_two_meanings_in_the_modules_that_are_joined(job):
    for part in (job.model(), job.tokenizer()):
        sources = gather_sources(part.__module__, {})
        bound = {pair for source in sources.values() for pair in meanings(source)}
        assert [name for name, count in Counter(name for name, _ in bound).items() if count > 1] == []
        assert not re.search(
            r"(?m)^from \..* import .* as ", "".join(inspect.getsource(sys.modules[n]) for n in sources)
        )


def test_code_that_came_with_a_checkpoint_saves_itself_and_the_handler_unchanged(answers, tmp_path):
    code = """
import sys
from pathlib import Path
from transformers import AutoModel, AutoTokenizer
for auto in (AutoTokenizer, AutoModel):
    (part := auto.from_pretrained("all", trust_remote_code=True)).save_pretrained("again")
Path("handler.py").write_bytes(sys.modules[type(part).__module__].endpoint_files(Path("again"))["handler.py"])
"""
    printed_by(WITHOUT_TODKIT + code, tmp_path, {**os.environ, "HF_MODULES_CACHE": str(tmp_path / "modules")})
    first, again = (
        {file.name: file.read_text() for file in (tmp_path / name).glob("*.py")} for name in ("all", "again")
    )
    assert first == again
    assert (tmp_path / "handler.py").read_bytes() == endpoint_files(tmp_path / "all")["handler.py"]


def test_the_endpoints_handler_gives_each_kinds_answers_without_todkit(answers, tmp_path):
    for kind in answers:
        (tmp_path / kind / "handler.py").write_bytes(endpoint_files(tmp_path / kind)["handler.py"])
    code = WITHOUT_TODKIT + ASK_HANDLERS.format(kinds=list(answers), dialogue=HOTEL)
    printed = printed_by(code, tmp_path, {**os.environ, "HF_MODULES_CACHE": str(tmp_path / "modules")})
    assert_same_answers(json.loads(printed.splitlines()[-1]), list(answers.values()))


def test_a_checkpoint_replaces_an_export_whose_graphs_would_answer_in_its_place(backbone, tokenizer, tmp_path):
    model, files = lively_model("intent", backbone, tokenizer), ["model.onnx", "head_dst.onnx", "tables.npz"]
    model.config.save_pretrained(tmp_path)
    for name in files:
        (tmp_path / name).write_text("of an export")
    assert_same_answers([todkit.load(saved(model, tokenizer, tmp_path))(HOTEL)], model.answer(tokenizer, [HOTEL]))
    assert not [name for name in files if (tmp_path / name).exists()]

    (tmp_path / "model.onnx").write_text("the user's own")
    with pytest.raises(todkit.UsageError, match=r"model\.onnx"):
        model.save_pretrained(tmp_path)
