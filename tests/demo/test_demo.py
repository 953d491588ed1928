import pytest

gr = pytest.importorskip("gradio")

from todkit.demo.page import build_page  # noqa: E402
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
