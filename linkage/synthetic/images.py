"""Render synthetic images: a face for an avatar, and a landscape for a post."""

import colorsys
import math
from collections.abc import Sequence
from random import Random

from PIL import Image, ImageDraw

# Images are rendered at twice the final size, and downsampled for anti-aliasing.
_CANVAS_SIZE = 256
_LINE_COLOUR = "#2b2533"
_SKIN_COLOURS = ("#fbdcc4", "#f3c5a0", "#e0a97c", "#c68b5e", "#a06a45", "#7a4e33")
_HAIR_COLOURS = ("#241f26", "#3d2b22", "#6b4226", "#a8552b", "#dcae56", "#b9bcc4", "#33406b", "#a83f63")

Colour = tuple[int, ...]


def _convert_hls_to_rgb(hue: float, lightness: float, saturation: float = 0.6) -> Colour:
    return tuple(round(255 * channel) for channel in colorsys.hls_to_rgb(hue % 1, lightness, saturation))


def _vary_hue(default_hue: float, rng: Random) -> float:
    return default_hue if rng.random() < 0.6 else rng.random()


def draw_avatar(face_seed: int, variant_seed: int) -> Image.Image:
    """Return the face of `face_seed`. `variant_seed` varies the background, the shirt and the mouth."""
    face_rng = Random(face_seed)
    variant_rng = Random(variant_seed)
    skin = face_rng.choice(_SKIN_COLOURS)
    hair = face_rng.choice(_HAIR_COLOURS)
    style = face_rng.choice(("short", "parted", "long", "bob", "bun", "curls", "cap"))
    background_hue = _vary_hue(face_rng.random(), variant_rng)
    shirt_hue = _vary_hue(face_rng.random(), variant_rng)
    image = Image.new("RGB", (_CANVAS_SIZE, _CANVAS_SIZE), _convert_hls_to_rgb(background_hue, 0.8))
    canvas = ImageDraw.Draw(image)
    canvas.circle((128, 132), 112, _convert_hls_to_rgb(background_hue, 0.87))

    if style in ("long", "bob"):
        canvas.rounded_rectangle((60, 42, 196, 226 if style == "long" else 176), 62, hair)
    elif style == "bun":
        canvas.circle((128, 38), 25, hair)
    elif style == "curls":
        for step in range(-1, 10):
            angle = step * math.pi / 8
            canvas.circle((128 + 56 * math.cos(angle), 106 - 54 * math.sin(angle)), 23, hair)
    canvas.ellipse((36, 192, 220, 330), _convert_hls_to_rgb(shirt_hue, 0.42, 0.5))
    canvas.rounded_rectangle((109, 160, 147, 214), 19, skin)
    for ear_x in (75, 181):
        canvas.circle((ear_x, 124), 11, skin)
    canvas.rounded_rectangle((76, 56, 180, 182), 52, skin)

    if style == "cap":
        canvas.chord((72, 38, 184, 150), 180, 360, _convert_hls_to_rgb(shirt_hue + 0.5, 0.5))
        canvas.rounded_rectangle((68, 82, 188, 100), 9, _convert_hls_to_rgb(shirt_hue + 0.5, 0.4))
    elif style in ("parted", "long"):
        canvas.chord((68, 44, 170, 140), 150, 320, hair)
        canvas.chord((110, 46, 186, 146), 235, 25, hair)
    else:
        canvas.chord((73, 44, 183, 150), 186, 354, hair)
    if style in ("short", "parted", "cap") and face_rng.random() < 0.4:
        canvas.chord((76, 92, 180, 192), 0, 180, hair)
        canvas.ellipse((108, 140, 148, 167), skin)

    has_glasses = face_rng.random() < 0.3
    for eye_x in (106, 150):
        canvas.circle((eye_x, 120), 5.5, _LINE_COLOUR)
        if has_glasses:
            canvas.circle((eye_x, 120), 18, outline=_LINE_COLOUR, width=4)
    if has_glasses:
        canvas.line((123, 118, 133, 118), _LINE_COLOUR, 4)
    if variant_rng.random() < 0.5:
        canvas.chord((113, 137, 143, 163), 0, 180, "white")
    else:
        canvas.arc((113, 136, 143, 160), 25, 155, _LINE_COLOUR, 4)
    return image.reduce(2)


def draw_landscape(hue: float, vector: Sequence[float]) -> Image.Image:
    """Return hills in `hue` under a sun, shaped by `vector` so that similar vectors give similar images."""
    image = Image.new("RGB", (_CANVAS_SIZE, _CANVAS_SIZE), _convert_hls_to_rgb(hue + 0.08, 0.86))
    canvas = ImageDraw.Draw(image)
    canvas.circle((128 + 36 * vector[0], 64 + 10 * vector[1]), 26 + 8 * math.tanh(vector[2]), "#fff8e1")
    for layer in range(4):
        amplitude, phase, frequency = vector[3 + 3 * layer : 6 + 3 * layer]
        ridge = [
            (x, 120 + 32 * layer + (16 + 4 * amplitude) * math.sin(phase + x * (0.025 + 0.005 * frequency)))
            for x in range(0, _CANVAS_SIZE + 1, 8)
        ]
        canvas.polygon(
            [*ridge, (_CANVAS_SIZE, _CANVAS_SIZE), (0, _CANVAS_SIZE)],
            _convert_hls_to_rgb(hue, 0.68 - 0.14 * layer, 0.45),
        )
    return image.reduce(2)
