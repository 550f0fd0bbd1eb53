"""Draws docs/speed.svg from the table of models in docs/performance.md."""

import argparse
import itertools
import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
HEADER = (
    "| model | firn, 1 thread | best peer | ratio "
    "| firn, 2 threads | best peer | ratio |"
)

# The page shows through, so each colour is a middle tone that reads on white and black.
INK = "#768390"
SERIES = {"1 thread": "#3987e5", "2 threads": "#d9772b"}
WIDTH, LEFT, RIGHT, TOP = 720, 140, 40, 56
BAR, ROW = 10, 29
# A longer bar is broken off, so that it does not flatten the others.
MAX_RATIO = 5


@dataclass(frozen=True)
class Row:
    model: str
    ratios: list[float]


def split(line: str) -> list[str]:
    return [cell.strip(" `*") for cell in line.strip().strip("|").split("|")]


def read_rows(page: Path) -> list[Row]:
    lines = iter(page.read_text(encoding="utf-8").splitlines())
    if not any(split(line) == split(HEADER) for line in lines):
        raise SystemExit(f"{page} has no table with the header\n{HEADER}")
    table = list(itertools.takewhile(lambda line: line.startswith("|"), lines))
    rows = []
    for line in table[1:]:
        cells = split(line)
        ratios = [
            float(number[0])
            for cell in cells[3::3]
            if (number := re.match(r"\d+(\.\d+)?", cell))
        ]
        if len(ratios) != len(SERIES):
            raise SystemExit(f"{page}: this row lacks a ratio:\n{line}")
        rows.append(Row(cells[0], ratios))
    if not rows:
        raise SystemExit(f"{page}: the table of models is empty")
    return rows


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    size = f'width="{width:.0f}" height="{BAR}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>'


def draw(rows: list[Row]) -> str:
    end = min(math.ceil(max(1, *(max(row.ratios) for row in rows))), MAX_RATIO)
    scale = (WIDTH - LEFT - RIGHT) / end
    bottom = TOP + ROW * len(rows)
    title = "Times as fast as the best peer"
    parts = [text(LEFT, 20, title, ' font-size="15" font-weight="600"')]
    for number, (name, colour) in enumerate(SERIES.items()):
        x = LEFT + 90 * number
        parts += [bar(x, 32, BAR, colour), text(x + 15, 41, name)]
    for tick in range(end + 1):
        x = round(LEFT + tick * scale)
        style = 'stroke-dasharray="4 3"' if tick == 1 else 'opacity=".25"'
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{INK}" {style}/>')
        label = "1 (best peer)" if tick == 1 else str(tick)
        parts.append(text(x, bottom + 15, label, ' text-anchor="middle"'))
    for number, row in enumerate(rows):
        y = TOP + ROW * number
        parts.append(text(LEFT - 8, y + 15, row.model, ' text-anchor="end"'))
        for ratio, colour in zip(row.ratios, SERIES.values(), strict=True):
            width = min(ratio, end) * scale
            if ratio > end:
                parts.append(bar(LEFT, y, width - 16, colour))
                parts.append(bar(LEFT + width - 12, y, 12, colour))
            else:
                parts.append(bar(LEFT, y, width, colour))
            parts.append(
                text(LEFT + width + 4, y + 9, f"{ratio:.2f}", ' font-size="10"')
            )
            y += BAR + 1
    height = bottom + 24
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica,Arial,sans-serif" '
        f'font-size="12" fill="{INK}" role="img"><title>{title}</title>'
    )
    return "\n".join([start, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", nargs="?", type=Path, default=DOCS / "performance.md")
    parser.add_argument("-o", dest="output", type=Path, default=DOCS / "speed.svg")
    options = parser.parse_args()
    options.output.write_text(draw(read_rows(options.page)), encoding="utf-8")


if __name__ == "__main__":
    main()
