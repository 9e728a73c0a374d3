"""Users' text, made safe to show."""

import re


def visible(text: str) -> str:
    """Text as it was typed, but with control characters replaced by their escape sequences."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)
