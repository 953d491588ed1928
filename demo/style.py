"""How the demo looks. Its fonts come with Gradio, so the page needs no other host."""

import gradio as gr

THEME = gr.themes.Base(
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

CSS = """
.gradio-container { width: 100%; max-width: 1200px !important; margin: 0 auto; }
.html-container { padding: 0 !important; }
h1.brand { margin: 0; font-size: 26px; font-weight: 600; }
h1.brand span { margin-left: 8px; font-size: 15px; font-weight: 400; color: var(--neutral-500); }
.composer { align-items: center; gap: 8px; }
p.hint { margin: 0; font-size: 13px; color: var(--neutral-500); }
p.notice { margin: 0; padding: 8px 12px; border-radius: 8px; background: #f59e0b26; overflow-wrap: anywhere; }

/* A reversed column stays scrolled to its end, where the newest turn is. */
.transcript {
    display: flex; flex-direction: column-reverse; height: 460px; padding: 14px 16px; overflow-y: auto;
    border: 1px solid var(--border-color-primary); border-radius: 12px; background: var(--background-fill-secondary);
}
.transcript > div { flex: 1 0 auto; display: flex; flex-direction: column; gap: 8px; }
.transcript p.hint { margin: auto; font-size: 14px; }
.turn { display: flex; flex-direction: column; align-items: flex-start; }
.turn.user { align-items: flex-end; }
.turn .said {
    max-width: 82%; padding: 7px 13px; line-height: 1.45; border-radius: 16px 16px 16px 4px;
    border: 1px solid var(--border-color-primary); background: var(--background-fill-primary);
}
.turn.user .said { border-radius: 16px 16px 4px; border-color: #0000; background: var(--primary-600); color: #fff; }
.said:empty::before { content: "(an empty reply)"; color: var(--neutral-500); }
.said, .reply { white-space: pre-wrap; }
.said, .reply, .chip, .slot { overflow-wrap: anywhere; }
.chip {
    display: inline-block; margin: 3px 4px 0 0; padding: 1px 9px; border-radius: 12px;
    background: #6366f122; font: 13px/1.6 var(--font-mono);
}
.notes .chip { font-size: 11px; }

.cards { display: flex; flex-wrap: wrap; gap: 10px; }
.card {
    flex: 1 1 100%; min-width: 0; padding: 10px 14px 12px;
    border: 1px solid var(--border-color-primary); border-radius: 12px;
}
.card[data-card$="acts"] { flex-basis: 40%; }
.card h2 {
    margin: 0 0 6px !important; font-size: 11px; font-weight: 600; letter-spacing: 0.07em; text-transform: uppercase;
    color: var(--neutral-500);
}
.card span.score { font: 12px var(--font-mono); color: var(--neutral-500); }
.intent, .slot, .suggestion { display: flex; justify-content: space-between; align-items: baseline; gap: 12px; }
.slot { margin: 2px -6px 0; padding: 1px 6px; border-radius: 6px; }
.slot .name { font: 13px var(--font-mono); }
.slot.changed { background: #10b98126; }
.card button.suggestion {
    width: 100%; margin: 0 0 6px; padding: 6px 10px; text-align: left; font-weight: 400; line-height: 1.4;
    border: 1px solid var(--border-color-primary); border-radius: 8px; background: var(--background-fill-secondary);
}
.card button.suggestion:hover, .card button.suggestion:focus-visible { border-color: var(--primary-500); }
"""
