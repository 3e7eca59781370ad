"""What an MCP result holds besides data: text beside its fields, and images, sound and files."""

import re

MCP_TEXT = "mcp_text"
"""The field of an output that holds the text which came beside a structured result."""

_ENCODED = re.compile(r'("(?:data|blob)": ?")(?:[A-Za-z0-9+/=]++|\\n){1,}+"')
_SHORTEST = 64


def without_base64(text: str) -> str:
    """JSON text for a model, with a few words in the place of each encoded image, sound or file."""

    def placeholder(found: re.Match[str]) -> str:
        length = found.end() - found.end(1)
        return found[0] if length < _SHORTEST else f'{found[1]}[{length * 3 // 4:,} bytes, not shown]"'

    return _ENCODED.sub(placeholder, text) if '"mimeType"' in text or '"blob"' in text else text
