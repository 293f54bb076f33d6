"""Draws a benchmark's times as bars."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

NAMES = {"ours": "pixgraph", "tf": "TensorFlow", "xla": "TensorFlow, XLA"}
NAMES |= {"opencv": "OpenCV, 8-bit", "openvino": "OpenVINO"}
COLOURS = {"ours": "#0b6fb8", "opencv": "#7f8c99", "openvino": "#7f8c99"}


def draw(rows: Mapping[str, Mapping[str, float]], title: str, path: Path) -> None:
    """`rows` holds each rival's seconds on each workload. Each workload has its own scale."""
    figure = Figure((7, 0.5 + sum(0.42 + 0.24 * len(row) for row in rows.values())), layout="tight")
    figure.suptitle(title, x=0.02, ha="left")
    panels = figure.subplots(len(rows), height_ratios=[len(row) for row in rows.values()])
    for panel, (name, row) in zip(panels, rows.items(), strict=True):
        rivals = sorted(row, key=row.get, reverse=True)
        bars = panel.barh(
            [NAMES[who] for who in rivals],
            [row[who] * 1e3 for who in rivals],
            color=[COLOURS.get(who, "#c3cad1") for who in rivals],
        )
        panel.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
        panel.set_title(name, loc="left", fontsize=10, fontweight="bold", pad=3)
        panel.set(xticks=[], xlim=(0, max(row.values()) * 1.1e3), frame_on=False)
        panel.tick_params(length=0, labelsize=9)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
