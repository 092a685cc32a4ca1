"""Decode uploaded images, in the formats that are safe to decode."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from linkage import limits

IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "AVIF")
DECODE_ERRORS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def is_valid_image(path: Path) -> bool:
    """Return whether the header of `path` declares a supported image within the pixel limit."""
    try:
        with Image.open(path, formats=IMAGE_FORMATS) as image:
            return image.width * image.height <= limits.IMAGE_PIXELS
    except DECODE_ERRORS:
        return False


def load_oriented_image(path: Path, mode: str, min_size: int) -> Image.Image | None:
    """Return the image in `mode` with its EXIF orientation applied, or None if it cannot be decoded.

    A large JPEG is decoded at a reduced scale that still has `min_size` pixels a side.
    """
    if not is_valid_image(path):
        return None
    try:
        with Image.open(path, formats=IMAGE_FORMATS) as image:
            image.draft(mode, (min_size, min_size))
            return _reduce_to_8_bits(ImageOps.exif_transpose(image)).convert(mode)
    except DECODE_ERRORS:
        return None


def create_thumbnail(path: Path, max_size: int = 256) -> bytes:
    """Return a WebP copy of at most `max_size` pixels a side, without the file's metadata."""
    with Image.open(path, formats=IMAGE_FORMATS) as original:
        image = _reduce_to_8_bits(original)
        image.thumbnail((max_size, max_size))
        thumbnail = ImageOps.exif_transpose(image).convert("RGBA")
    thumbnail.info.clear()
    output = io.BytesIO()
    thumbnail.save(output, "WEBP", quality=88, method=0)
    return output.getvalue()


def _reduce_to_8_bits(image: Image.Image) -> Image.Image:
    """Scale a 16-bit greyscale `image` to 8 bits. `convert` alone would clip it to white."""
    if not image.mode.startswith("I"):
        return image
    return image.convert("I").point(lambda level: level / 257).convert("L")
