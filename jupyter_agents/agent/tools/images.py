"""Images in a form that the API takes. One that it refused would end the conversation."""

import base64
import io

from ...core.errors import ToolError
from ...core.text import Json

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MAX_SIDE = 1568  # models see no more detail than this
_MAX_BYTES = 1_000_000
_MAX_PIXELS = 80_000_000


def image_block(data: bytes) -> Json:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise ToolError(f"The image has over {_MAX_PIXELS:,} pixels. Scale it down first.")
            image.load()
            kind = image.format
            if kind in _FORMATS and max(image.size) <= _MAX_SIDE and len(data) <= _MAX_BYTES:
                return _block(str(kind), data)
            small = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise ToolError("The image is damaged, or is not a PNG, JPEG, GIF or WebP.") from None
    small.thumbnail((_MAX_SIDE, _MAX_SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")
    flat.save(saved := io.BytesIO(), "JPEG", quality=85)
    return _block("JPEG", saved.getvalue())


def _block(kind: str, data: bytes) -> Json:
    encoded = base64.b64encode(data).decode()
    source = {"type": "base64", "media_type": f"image/{kind.lower()}", "data": encoded}
    return {"type": "image", "source": source}
