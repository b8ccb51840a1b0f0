"""Draws the table of ratios to the peers, in docs/benchmarks.md, as docs/images/race.svg.

python3 benches/chart.py [PAGE [IMAGE]]
"""

import math
import re
import sys
from dataclasses import dataclass
from html import escape
from itertools import takewhile
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEADER = ["Figure", "Over stdio", "Aim", "Over HTTP", "Aim"]
TITLE = "This gateway as a share of the peer. Shorter is better."

MARGIN, LABELS, PANEL, VALUES, TOP, ROW, BAR = 20, 200, 230, 60, 88, 32, 16
WIDTH = 2 * MARGIN + LABELS + 2 * (PANEL + VALUES)
# The image brings its own background, since it cannot know the colour of the page around it.
PAPER, INK, FAINT, PEER, OURS = "#ffffff", "#1f2328", "#59636e", "#dde2e8", "#3b8eea"


@dataclass(frozen=True)
class Bar:
    ratio: float
    aim: float


@dataclass(frozen=True)
class Row:
    label: str
    bars: tuple[Bar, Bar]


def cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def number(cell: str) -> float:
    found = re.fullmatch(r"[≤*\s]*(\d+(?:\.\d+)?)\**", cell)
    if not found:
        raise ValueError(f"{cell!r} is not a ratio")
    return float(found[1])


def read_row(line: str) -> Row:
    label, *rest = cells(line)
    if len(rest) != len(HEADER) - 1:
        raise ValueError(f"this row does not have {len(HEADER)} cells: {line}")
    stdio, stdio_aim, http, http_aim = map(number, rest)
    return Row(label.replace("`", ""), (Bar(stdio, stdio_aim), Bar(http, http_aim)))


def read_table(page: str) -> list[Row]:
    lines = page.splitlines()
    for index, line in enumerate(lines):
        if cells(line) == HEADER:
            body = takewhile(lambda row: row.startswith("|"), lines[index + 2 :])
            if rows := [read_row(row) for row in body]:
                return rows
    raise ValueError(f"no table with rows under | {' | '.join(HEADER)} |")


def text(x: float, y: float, words: str, fill: str = INK, weight: int = 400) -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{fill}" font-weight="{weight}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{fill}"/>'


def aim_mark(x: float, y: float) -> str:
    return box(x - 1, y - 4, 2, BAR + 8, INK)


def draw_bar(x: float, y: float, bar: Bar, unit: float) -> list[str]:
    """`unit` is the length of the peer's bar, which is taller, so that it shows behind ours."""
    return [
        box(x, y - 2, unit, BAR + 4, PEER),
        box(x, y + 2, bar.ratio * unit, BAR - 4, OURS),
        aim_mark(x + bar.aim * unit, y),
        text(x + PANEL + 8, y + 13, f"{bar.ratio:.2f}"),
    ]


def draw_legend(x: float, y: float) -> list[str]:
    return [
        box(x, y + 2, 20, BAR - 4, OURS),
        text(x + 28, y + 13, "This gateway", FAINT),
        box(x + 140, y - 2, 20, BAR + 4, PEER),
        text(x + 168, y + 13, "The peer (1.00)", FAINT),
        aim_mark(x + 300, y),
        text(x + 310, y + 13, "The aim", FAINT),
    ]


def draw(rows: list[Row]) -> str:
    longest = max(1, *(max(bar.ratio, bar.aim) for row in rows for bar in row.bars))
    unit = math.floor(PANEL / longest)
    lefts = [MARGIN + LABELS + panel * (PANEL + VALUES) for panel in range(2)]
    bottom = TOP + len(rows) * ROW
    height = bottom + ROW + MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img"',
        f' viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif"',
        ' font-size="14">',
        f"<title>{TITLE}</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="{PAPER}"/>',
        text(MARGIN, MARGIN + 14, TITLE, weight=700),
    ]
    parts += [
        text(x, TOP - 16, name, weight=700) for x, name in zip(lefts, HEADER[1::2], strict=True)
    ]
    for index, row in enumerate(rows):
        y = TOP + index * ROW
        parts.append(text(MARGIN, y + 13, row.label))
        for x, bar in zip(lefts, row.bars, strict=True):
            parts += draw_bar(x, y, bar, unit)
    return "\n".join([*parts, *draw_legend(lefts[0], bottom + 10), "</svg>", ""])


def main(args: list[str]) -> None:
    page = Path(args[0]) if args else DOCS / "benchmarks.md"
    image = Path(args[1]) if args[1:] else DOCS / "images" / "race.svg"
    try:
        image.write_text(draw(read_table(page.read_text(encoding="utf-8"))), encoding="utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"{page}: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
