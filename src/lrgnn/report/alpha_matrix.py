"""Alpha at one epoch as one picture. Pillow draws it, since matplotlib is too slow for that."""

from collections import defaultdict
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from lrgnn.core.space import Weights, kind_of, place_of
from lrgnn.method.space import ON

_ROW, _MARGIN, _NARROWEST = 20, 12, 26  # pixels
_FONT = ImageFont.load_default(13)
_DARKEST = 20, 60, 120  # the colour of a weight of 1
Block = dict[str, dict[str, float]]  # row -> column -> weight


def draw_matrix(weights: Weights, title: str) -> Image.Image:
    """A block for each kind of decision, with a row for each node. White is 0, and dark is 1."""
    blocks = _blocks(weights)
    left = _MARGIN + max(_width(row) for block in blocks.values() for row in block)
    columns = {kind: _columns(block) for kind, block in blocks.items()}
    width = max(left + sum(each.values()) for each in columns.values())
    width = max(width, *(_MARGIN + _width(words) for words in (title, *blocks)))
    height = _ROW * (1 + sum(len(block) + 2.5 for block in blocks.values()))
    picture = Image.new("RGB", (width + _MARGIN, round(height) + 2 * _MARGIN), "white")
    draw, top = ImageDraw.Draw(picture), _MARGIN + 1.5 * _ROW
    draw.text((_MARGIN, _MARGIN), title, "black", _FONT)
    for kind, block in blocks.items():
        draw.text((_MARGIN, top), kind, _DARKEST, _FONT)
        for number, row in enumerate(block, start=2):
            draw.text((_MARGIN, top + number * _ROW + 2), row, "black", _FONT)
        x = left
        for column, wide in columns[kind].items():
            draw.text((x + wide / 2, top + _ROW), column, "black", _FONT, anchor="ma")
            for number, row_weights in enumerate(block.values(), start=2):
                if column in row_weights:
                    box = x, top + number * _ROW, x + wide, top + (number + 1) * _ROW
                    draw.rectangle(box, _colour(row_weights[column]), "lightgrey")
            x += wide
        top += (len(block) + 2.5) * _ROW
    return picture


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    width, height = (max(each.size[side] for each in pictures) for side in (0, 1))
    joined = Image.new("RGB", (width * len(pictures), height), "white")
    for number, picture in enumerate(pictures):
        joined.paste(picture, (number * width, 0))
    return joined


def _blocks(weights: Weights) -> dict[str, Block]:
    blocks: dict[str, Block] = defaultdict(lambda: defaultdict(dict))
    for decision, options in weights.items():
        kind, row = kind_of(decision), place_of(decision).replace("_", " ") or "graph"
        if kind == "connection":
            source = decision.rpartition("from")[2]
            blocks["Connections: the weight of ON, by source"][row][source] = options[ON]
        elif len(options) > 1:
            blocks[kind.replace("_", " ").capitalize()][row] = dict(options)
    return blocks


def _columns(block: Block) -> dict[str, int]:
    """With the width of each."""
    return {name: max(_NARROWEST, _width(name)) for row in block.values() for name in row}


def _width(words: str) -> int:
    return round(_FONT.getlength(words)) + _MARGIN


def _colour(weight: float) -> tuple[int, ...]:
    return tuple(round(255 + weight * (part - 255)) for part in _DARKEST)
