"""The demo's page, and its server on loopback."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from ..pipelines.dialogue import DialoguePipeline
from .persona import add_persona_tab
from .tasks import add_tasks_tab

_HOST = "127.0.0.1"
# Its fonts come with Gradio, so the page needs no other host.
_THEME = gr.themes.Base(
    primary_hue="indigo",
    secondary_hue="indigo",
    neutral_hue="slate",
    radius_size="lg",
    # Gradio's semi-bold face, its default, lacks most letters.
    font=[gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"],
    font_mono=[gr.themes.LocalFont("IBM Plex Mono"), "monospace"],
).set(
    input_border_width="1px",
    button_primary_background_fill="*primary_600",
    button_secondary_background_fill="*neutral_100",
    button_large_text_size="*text_md",
    block_info_text_color="*neutral_500",
    block_title_text_color="*body_text_color",
)


def build_page(pipelines: Mapping[str, DialoguePipeline]) -> gr.Blocks:
    """`pipelines` is keyed by the name of each job."""
    with gr.Blocks(title="todkit", analytics_enabled=False, fill_width=True) as page:
        gr.HTML('<h1 class="brand">todkit <span>dialogue models, turn by turn</span></h1>')
        if tasks := {job: each for job, each in pipelines.items() if job != "persona"}:
            with gr.Tab("Tasks", elem_id="tasks"):
                add_tasks_tab(tasks)
        if "persona" in pipelines:
            with gr.Tab("Persona", elem_id="persona"):
                add_persona_tab(pipelines["persona"])
    return page


@contextmanager
def serving(pipelines: Mapping[str, DialoguePipeline], port: int | None = None) -> Iterator[str]:
    """Serve the page from another thread, and yield its address."""
    page = build_page(pipelines)
    try:
        # Each of these is spelt out because a GRADIO_* environment variable would otherwise decide it.
        _, address, _ = page.launch(
            server_name=_HOST,
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            theme=_THEME,
            css_paths=Path(__file__).with_name("style.css"),
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        problem = f"Port {port} of {_HOST} is in use or not allowed" if port else f"No usual port of {_HOST} is free"
        raise OSError(f"{problem}. Choose another with --port.") from error
    try:
        yield address
    finally:
        page.close(verbose=False)
