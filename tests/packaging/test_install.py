"""Install as a user would, and pre-train from a folder whose own files are named like our folders."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.speed import slow
from tools.check_imports import violations

ROOT = Path(__file__).parents[2]
FILL_A_FORM = """
import importlib.util, todkit
assert not any(map(importlib.util.find_spec, ("fastapi", "onnxruntime", "peft", "pytest", "sentence_transformers")))
print(todkit.load("todkit:starter", schema={"pet": ["dog", "cat"]})("Can the vet see my cat?")["state"])
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def link_requirements(package, folder, extras=(), seen=None):
    """Link only those installed packages into the folder that pip would install for this one."""
    seen = set() if seen is None else seen
    for each in map(Requirement, package.requires or ()):
        is_wanted = not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if is_wanted and (key := (each.name.lower(), *sorted(each.extras))) not in seen:
            seen.add(key)
            found = distribution(each.name)
            for top in {line.partition(",")[0].partition("/")[0] for line in found.read_text("RECORD").splitlines()}:
                if not (folder / top).exists() and found.locate_file(top).exists():
                    (folder / top).symlink_to(found.locate_file(top))
            link_requirements(found, folder, each.extras, seen)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("source") / "todkit"
    made = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "*.pyc")
    shutil.copytree(ROOT, folder, ignore=lambda at, names: made(at, names) | ({"data"} if Path(at) == ROOT else set()))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *words, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", *slow("git")])
def test_a_package_without_extras_pretrains_and_fills_a_form(way, source, backbone, tmp_path):
    requirement = f"git+{source.as_uri()}"
    if way == "wheel":  # built from the sdist, so that a file missing from either shows
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", source)
        (requirement,) = tmp_path.glob("dist/*.whl")
    site, work = tmp_path / "site", tmp_path / "work"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, requirement)
    for name in ("py.typed", "__init__.pyi", "demo/style.css", "trainers/recipes.yaml", "trainers/hub/cards/task.md"):
        assert (site / "todkit" / name).is_file()
    assert 1e6 < (site / "todkit/starter/difference.safetensors").stat().st_size <= 12e6
    assert all((site / "todkit/starter" / name).is_file() for name in ("README.md", "config.json"))
    work.mkdir()
    for name in ("tokenization", "configuration", "evaluation"):
        (work / f"{name}.py").write_text("raise RuntimeError('a user module was imported')")
    # -S leaves out the hook of the editable install, so only this copy can be found.
    (required := tmp_path / "required").mkdir()
    link_requirements(*distributions(path=[str(site)]), required)
    installed = {"cwd": work, "env": os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(required)])}}
    words = ["pretrain", "--output_dir", "out", "--model", backbone, "--max_steps", 2, "--max_eval_dialogues", 5]
    report = run(sys.executable, "-S", "-m", "todkit", *words, **installed)
    assert json.loads(report)["steps"] == 2
    assert (work / "out/todkit_modeling_tod_pretraining.py").is_file()
    assert run(sys.executable, "-S", "-c", FILL_A_FORM, **installed).strip() == "{'pet': 'cat'}"


@pytest.mark.slow
def test_a_module_can_be_the_first_thing_imported():
    code = (
        "from todkit.tokenization.todbert import *; import transformers as t; print(t.AutoConfig.for_model('todbert'))"
    )
    assert "TodBertConfig" in run(sys.executable, "-c", code)


def test_the_import_check_sees_each_kind_of_wrong_import(tmp_path):
    (tmp_path / "todkit/corpora/readers").mkdir(parents=True)
    lines = ["from ...trainers.x import y", "import torch.nn", "from todkit import z", "from ..files import fine"]
    (tmp_path / "todkit/corpora/readers/bad.py").write_text("\n".join(lines))
    assert [found.split(":")[1] for found in violations(tmp_path)] == ["1", "2", "3"]
