"""The plots of the results page."""

from pathlib import Path
from statistics import mean, stdev
from typing import Any

from figures import STARTS, TASKS, amounts, metrics, results, study_scores
from matplotlib.figure import Figure

_COLOURS = dict(zip(STARTS, ("#777777", "#e69f00", "#0072b2", "#009e73"), strict=True))
_ACT_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")


def _panels(count: int, width: float, height: float = 3.2) -> tuple[Figure, list[Any]]:
    figure = Figure((width, height), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def labels() -> Figure:
    figure, panels = _panels(len(TASKS), 11)
    for panel, (job, task) in zip(panels, TASKS.items(), strict=True):
        sizes = amounts(job)
        for start in STARTS:
            scores = [study_scores(job, size, start) for size in sizes]
            spread = [stdev(each) if len(each) > 1 else 0 for each in scores]
            panel.errorbar(sizes, list(map(mean, scores)), spread, fmt="o-", capsize=3, c=_COLOURS[start], label=start)
        panel.set(
            title=task.title, xscale="log", xlabel="examples of each intent" if task.unit == "shot" else task.unit
        )
        panel.set_xticks(sizes, list(map(str, sizes)))
        panel.minorticks_off()
    panels[0].legend(frameon=False)
    return figure


def pretraining() -> Figure:
    figure, (panel,) = _panels(1, 5.5)
    for start in ("mlm", "jnt"):
        (result,) = results(f"study/pretrain-{start}")
        run = result["metrics"]
        curve = {0: run["dev"]["before"]["1_of_100"]} | {int(step): each for step, each in run["dev_1_of_100"].items()}
        minutes = [result["minutes"] * step / run["steps"] for step in curve]
        panel.plot(minutes, list(curve.values()), "o-", c=_COLOURS[start], label=start)
    panel.set(xlabel="CPU minutes of pre-training", ylabel="1-of-100 on MultiWOZ dev", ylim=(0, None))
    panel.legend(frameon=False)
    return figure


def alpha() -> Figure:
    figure, panels = _panels(2, 8)
    for panel, (name, title) in zip(
        panels, {"persona_rate": "Replies that show the persona, %", "f1": "F1"}.items(), strict=True
    ):
        for system, colour in (("fast", _COLOURS["jnt"]), ("paper", _COLOURS["mlm"])):
            run = metrics(f"persona/dial-{system}")
            sweep = {float(key.split("_")[-1]): each[name] for key, each in run.items() if "_at_" in key}
            panel.plot(list(sweep), list(sweep.values()), "o-", c=colour, label=system)
        plain = metrics("persona/dial-concatenation")["generated"]
        panel.axhline(plain[name], c=_COLOURS["backbone"], ls="--", label="concatenation")
        panel.set(title=title, xlabel="α", ylim=(0, 1.1 * panel.get_ylim()[1]))
    panels[1].legend(frameon=False)
    return figure


def replies() -> Figure:
    figure, panels = _panels(len(STARTS), 11, 3.4)
    for panel, start in zip(panels, STARTS, strict=True):
        run = metrics(f"study/map-{start}")
        for (act, places), colour in zip(run["places"].items(), _ACT_COLOURS, strict=False):
            points = [list(map(float, place.split(","))) for place in places.split()]
            panel.scatter(*zip(*points, strict=True), s=7, c=colour, label=act)
        panel.set(title=f"{start}\nnearest reply has the same act: {run['same_act_as_nearest']:.0f}%")
        panel.title.set_fontsize(10)
        panel.set_axis_off()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return figure


def draw_all(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for plot in (labels, pretraining, alpha, replies):
        plot().savefig(folder / f"{plot.__name__}.png", dpi=100)
