import pytest

from tests.multitask import all_and_singles
from tests.tasks import assert_same_answers
from todkit.jobs import JOBS

gr = pytest.importorskip("gradio")

from todkit.demo.page import build_page  # noqa: E402
from todkit.demo.tasks import Visit, with_turn  # noqa: E402
from todkit.tokenization.personas import read_persona  # noqa: E402


@pytest.mark.parametrize(
    ("jobs", "tabs"),
    [(["dst"], ["Tasks"]), (["persona"], ["Persona"]), (["persona", "acts", "intent"], ["Tasks", "Persona"])],
)
def test_each_kind_of_model_has_its_tab_and_analytics_are_off(jobs, tabs, monkeypatch):
    monkeypatch.setattr("gradio.analytics.version_check", lambda: None)
    monkeypatch.setattr("gradio.analytics.initiated_analytics", lambda _: None)
    page = build_page(dict.fromkeys(jobs))
    assert [block.label for block in page.blocks.values() if isinstance(block, gr.Tab)] == tabs
    assert page.analytics_enabled is False


def test_a_typed_persona_has_attributes_and_facts():
    lines = ["tags=jazz, hiking", "", "I get up at 6:30, always.", "facts=Yes, I swim.", "城市=北京", "notes.txt"]
    assert read_persona("\n".join(lines)) == {
        "tags": ["jazz", "hiking"],
        "城市": ["北京"],
        "facts": ["I get up at 6:30, always.", "Yes, I swim.", "notes.txt"],
    }


def test_a_multi_task_model_fills_the_cards_of_the_single_ones(backbone, tokenizer):
    model, singles = all_and_singles(backbone, tokenizer)
    visits = []
    for models in ({"all": model}, singles):
        pipelines = {job: JOBS[job].pipeline()(each, tokenizer) for job, each in models.items()}
        visits.append(with_turn(with_turn(Visit(), pipelines, "user", "a taxi"), pipelines, "assistant", "where to"))
    assert visits[0].turns == visits[1].turns
    assert_same_answers(*(dict(visit.answers) for visit in visits))
