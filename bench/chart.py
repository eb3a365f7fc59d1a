"""usage: chart.py RACE.json CHART.svg

Draws the A4 page's times from the CPU race that bench/run saves.
"""

import json
import sys
from html import escape
from pathlib import Path
from typing import Any

WIDTH, TOP, ROW = 800, 78, 26
BARS_LEFT, BARS_WIDTH = 220, 370
EXACT, INEXACT, OURS = "#57606a", "#afb8c1", "#0969da"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(index: int, name: str, figures: dict[str, float], ours_ms: float, longest_ms: float) -> list[str]:
    y, ms, wrong = TOP + index * ROW, figures["best_ms"], figures["wrong_share"]
    length = BARS_WIDTH * ms / longest_ms
    ours = name == "tilefeed"
    weight = 'font-weight="bold"' if ours else ""
    colour = OURS if ours else INEXACT if wrong else EXACT
    return [
        text(BARS_LEFT - 10, y + 14, name, f'text-anchor="end" {weight}'),
        f'<rect x="{BARS_LEFT}" y="{y}" width="{length:.1f}" height="18" fill="{colour}"/>',
        text(BARS_LEFT + length + 8, y + 14, f"{ms:.1f} ms" + ("" if ours else f" ({ms / ours_ms:.1f}x)"), weight),
        text(WIDTH - 16, y + 14, f"{wrong:.0%}" if wrong else "none", f'text-anchor="end" {weight}'),
    ]


def chart(race: dict[str, Any]) -> str:
    """On a white card, which reads the same on any background."""
    rows = {name: result["pages"]["a4"] for name, result in race.items() if "pages" in result}
    height = TOP + len(rows) * ROW + 10
    title = "An A4 page to SmolVLM's f32 tensor, on one CPU thread"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="14" fill="#1f2328">',
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
        text(16, 30, title, 'font-size="17" font-weight="bold"'),
        text(BARS_LEFT, TOP - 14, "Best time for a page of noise; shorter is better", f'fill="{EXACT}"'),
        text(WIDTH - 16, TOP - 14, "Values unlike Pillow's", f'text-anchor="end" fill="{EXACT}"'),
    ]
    longest_ms = max(figures["best_ms"] for figures in rows.values())
    for index, name in enumerate(sorted(rows, key=lambda name: rows[name]["best_ms"])):
        parts += bar(index, name, rows[name], rows["tilefeed"]["best_ms"], longest_ms)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Path(sys.argv[2]).write_text(chart(json.loads(Path(sys.argv[1]).read_text())))
