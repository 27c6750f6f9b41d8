"""Plain text from HTML."""

import html
import re
from html.entities import html5

_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,31};)", re.ASCII)
_IS_HTML = re.compile(r"</[a-z]\w*>|<(?:br|hr|p|li) ?/?>|<(?:img|p|div|meta) +\w+=|<!--", re.I)
# Each pattern reads a character once; HTMLParser takes quadratic time on tags left open.
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*>|\Z)", re.I | re.S)
_TAG = re.compile(r"""<[/!]?([a-z]\w*+)(?:"[^"<]*+"|[^<>])*+>""", re.I)
_INLINE = frozenset({"a", "b", "i", "u", "em", "strong", "span", "sub", "sup", "small", "font"})


def decoded(text: str) -> str:
    """Only whole entities: `html.unescape` alone would also spoil `?a=1&copy=2`."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    known = entity[1].startswith("#") or entity[1] in html5
    return html.unescape(entity[0]).replace("\xa0", " ") if known else entity[0]


def without_html(text: str) -> str:
    """Text with no sign of HTML keeps its brackets, as in `press <Enter>`."""
    if "<" not in text or not _IS_HTML.search(text):
        return decoded(text)
    text = _TAG.sub(lambda tag: "" if tag[1].lower() in _INLINE else " ", _UNSEEN.sub("", text))
    return " ".join(decoded(text).split())
