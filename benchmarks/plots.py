"""The plot of the results page."""

from pathlib import Path

from figures import dial_of, metrics
from matplotlib.figure import Figure

_LINES = (("persona_rate", "shows the persona", "#0072b2"), ("recited", "recites a sentence of it", "#e69f00"))


def draw_dial(path: Path) -> None:
    figure, dial = Figure((5.5, 3.2), layout="constrained"), dial_of(metrics("persona/run-fast-steps-120-*"))
    panel = figure.subplots()
    for name, label, colour in _LINES:
        panel.plot(list(dial), [each[name] for each in dial.values()], "o-", c=colour, label=label)
    panel.set(xlabel="α", xticks=list(dial), ylabel="Replies, %", ylim=(0, None))
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False)
    figure.savefig(path, dpi=100)
