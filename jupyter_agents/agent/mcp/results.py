"""A server's answer, in a form and a size that a model can take."""

import base64
import json

from ...core.errors import ToolError
from ...core.text import Json, clip, counted, encodable
from ..tool import Result
from ..tools.images import image_block

_MAX_CHARACTERS = 50_000
_MAX_IMAGES = 5


def to_result(answer: Json) -> Result:
    images: list[Json] = []
    pictures = [part for part in answer.get("content", ()) if part["type"] == "image"]
    texts = [_text(part) for part in answer.get("content", ()) if part["type"] != "image"]
    for picture in pictures[:_MAX_IMAGES]:
        try:
            images.append(image_block(base64.b64decode(picture["data"])))
        except (ToolError, ValueError):
            texts.append("[An image that cannot be shown.]")
    if len(pictures) > _MAX_IMAGES:
        texts.append(f"[{counted(len(pictures) - _MAX_IMAGES, 'more image')} not shown.]")
    if not texts and "structuredContent" in answer:
        texts.append(json.dumps(answer["structuredContent"], ensure_ascii=False))
    text = encodable(clip("\n".join(texts), _MAX_CHARACTERS, "Ask for less.")).strip()
    is_error = bool(answer.get("isError"))
    if images and not is_error:
        return Result([{"type": "text", "text": text}, *images] if text else images)
    return Result(text or "[No output.]", is_error=is_error)


def _text(part: Json) -> str:
    body = part.get("resource", part)
    if "text" in body:
        return str(body["text"])
    return f"[{part['type']}, not shown: {body.get('uri') or body.get('mimeType')}]"
