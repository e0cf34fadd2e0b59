"""Plainly synthetic chest films: flat shapes, each tissue in a grey of its own."""

import numpy as np
from PIL import Image, ImageDraw

SIDE = 224
GREYS = {"air": 5, "lung": 55, "body": 110, "fluid": 160, "heart": 205, "lettering": 250}
NOISE = 4
"""The most by which a pixel differs from its tissue's grey."""
_MIDDLE = SIDE // 2


def draw_film(seed: int, ctr: float, *, effusion: bool = False, lateral: bool = False) -> Image.Image:
    """Draw a synthetic film. If frontal, its heart is `ctr` times as wide as both lungs, to a pixel."""
    if not 0.1 <= ctr <= 0.95:
        raise ValueError(f"A heart with the ratio {ctr} cannot be drawn. Give 0.1 to 0.95.")
    random = np.random.default_rng(seed)
    half, apex, base = (int(random.integers(*limits)) for limits in ((76, 89), (34, 44), (176, 190)))
    half = half * 3 // 4 if lateral else half
    left, right = _MIDDLE - half, _MIDDLE + half - 1
    film = Image.new("L", (SIDE, SIDE), GREYS["air"])
    draw = ImageDraw.Draw(film)
    draw.rounded_rectangle((left - 14, apex - 16, right + 14, SIDE + 50), 44, fill=GREYS["body"])
    lungs = [(left, right)] if lateral else [(left, _MIDDLE - 9), (_MIDDLE + 8, right)]
    for start, end in lungs:
        draw.rounded_rectangle(
            (start, apex, end, base), 30, fill=GREYS["lung"], corners=(True, True, False, False)
        )
    if effusion:
        start, end = lungs[0]
        draw.polygon([(start, base - 44), (end, base - 22), (end, base), (start, base)], fill=GREYS["fluid"])
    width = round(ctr * 2 * half)
    # The heart lies towards the patient's left, which is the viewer's right.
    start = left + round((2 * half - width) * (0.15 if lateral else 0.62))
    draw.ellipse((start, base - 76, start + width - 1, base - 8), fill=GREYS["heart"])
    draw.fontmode = "1"
    draw.text((4, 2), "SYNTHETIC" + " LATERAL" * lateral, fill=GREYS["lettering"])
    noise = random.integers(-NOISE, NOISE + 1, (SIDE, SIDE))
    return Image.fromarray((np.asarray(film) + noise).astype(np.uint8))
