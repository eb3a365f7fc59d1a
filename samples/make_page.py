"""Draws page.png, a made-up report on A4 at 150 dpi.

pip install pillow==13.0.0 && python samples/make_page.py
"""

import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

SIZE = (1240, 1754)
LEFT, RIGHT = 120, 1120
PAPER, INK, RULE = "#ffffff", "#1c1c1c", "#c4c9cf"
BLUE, ORANGE = "#1f5fa8", "#e08a1e"

INTRODUCTION = (
    "This page is a sample for tilefeed, and its figures are invented. It has what a vision model meets in real "
    "documents: small text, thin rules, a table and a chart in colour. SmolVLM reads it as twelve tiles and a "
    "thumbnail, each of 512 by 512 pixels."
)
CONCLUSION = (
    "The orchard picked more apples than pears in every month but August. September was the best month for apples "
    "and for pears. The harvest ended in November, when the last crates went into the cold store."
)
CRATES = {"July": (120, 45), "August": (260, 310), "September": (540, 380), "October": (470, 210), "November": (90, 30)}


def write(draw: ImageDraw.ImageDraw, x: int, y: int, text: str, size: int = 23, anchor: str = "ls") -> None:
    draw.text((x, y), text, fill=INK, font=ImageFont.load_default(size), anchor=anchor)


def draw_paragraph(draw: ImageDraw.ImageDraw, top: int, text: str) -> None:
    for index, line in enumerate(textwrap.wrap(text, 88)):
        write(draw, LEFT, top + 34 * index, line)


def draw_table(draw: ImageDraw.ImageDraw, top: int) -> None:
    rows = [("Month", "Apples", "Pears", "Total")]
    rows += [(month, str(apples), str(pears), str(apples + pears)) for month, (apples, pears) in CRATES.items()]
    for index, (label, *cells) in enumerate(rows):
        y = top + 48 * index
        write(draw, LEFT, y, label)
        for column, cell in enumerate(cells):
            write(draw, RIGHT - 240 * (2 - column), y, cell, anchor="rs")
        draw.line((LEFT, y + 16, RIGHT, y + 16), fill=RULE if index else INK)


def draw_chart(draw: ImageDraw.ImageDraw, baseline: int) -> None:
    def height(crates: int) -> int:
        return baseline - crates * 2 // 3

    for crates in range(0, 601, 150):
        draw.line((LEFT + 60, height(crates), RIGHT, height(crates)), fill=RULE)
        write(draw, LEFT + 45, height(crates), str(crates), 18, "rm")
    for index, (month, (apples, pears)) in enumerate(CRATES.items()):
        x = LEFT + 160 + 185 * index
        draw.rectangle((x - 56, height(apples), x - 2, baseline), fill=BLUE)
        draw.rectangle((x + 2, height(pears), x + 56, baseline), fill=ORANGE)
        write(draw, x, baseline + 32, month, 20, "ms")


def main() -> None:
    page = Image.new("RGB", SIZE, PAPER)
    draw = ImageDraw.Draw(page)
    write(draw, LEFT, 180, "Orchard harvest report", 56)
    draw.rectangle((LEFT, 210, RIGHT, 215), fill=BLUE)
    draw_paragraph(draw, 280, INTRODUCTION)
    write(draw, LEFT, 450, "Crates picked", 32)
    draw_table(draw, 510)
    write(draw, LEFT, 870, "Apples (blue) and pears (orange)", 32)
    draw_chart(draw, 1320)
    draw_paragraph(draw, 1450, CONCLUSION)
    write(draw, SIZE[0] // 2, 1660, "Page 1 of 1", 16, "ms")
    page.save(Path(__file__).with_name("page.png"), dpi=(150, 150), optimize=True)


if __name__ == "__main__":
    main()
