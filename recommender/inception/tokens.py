"""Takes the tokens out of an XMI by pattern, before a parser sees it.

They are nearly all of a request, and UIMA writes each the same way. A token that is written in any
other way stays in the XMI, for the parser to find.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from recommender.inception.schema import TOKEN, Schema, tag_of
from recommender.inception.view import Table

_NAMESPACE = re.escape(tag_of(TOKEN)[1:].partition("}")[0].encode())
_DECLARED = re.compile(rb'xmlns:(\w+)=(\\?")' + _NAMESPACE + rb"\2")
_HEAD_BYTES = 1 << 14
_NO_TOKENS = np.empty((0, 3), np.int64)
_ONLY_DIGITS = bytes(byte if byte in b"0123456789" else ord(" ") for byte in range(256))
_COLUMNS = [0, 2, 3]
"""Of id, sofa, begin and end."""


class Xmi(NamedTuple):
    markup: bytes
    tokens: Table = _NO_TOKENS
    """Those that have been taken out of it."""


def split_tokens(xmi: bytes | memoryview, schema: Schema) -> Xmi:
    """The XMI may still be quoted as a JSON string, and then stays so."""
    annotated = TOKEN in (schema.layer, *schema.subtypes)
    if not annotated and (declared := _DECLARED.search(xmi, 0, _HEAD_BYTES)):
        parts = _token(declared[1], declared[2]).split(xmi)
        rest = b"".join(parts[::2])
        # In a comment, or where a prefix changes its meaning, what looks like a token may be none.
        unclear = b"<!" in rest or rest.rfind(b"<?") > len(b'"\xef\xbb\xbf')
        if not unclear and rest.count(b"xmlns:%s=" % declared[1]) == 1:
            digits = b"".join(parts[1::2]).translate(_ONLY_DIGITS)
            return Xmi(rest, np.fromstring(digits, np.int64, sep=" ").reshape(-1, 4)[:, _COLUMNS])
    return Xmi(bytes(xmi))


@lru_cache(16)
def _token(prefix: bytes, quote: bytes) -> re.Pattern[bytes]:
    names = b"xmi:id", b"sofa", b"begin", b"end"
    position = b"".join(b' %s="[0-9]{1,9}+"' % name for name in names)
    position = position.replace(b'"', re.escape(quote))
    return re.compile(rb"<%s:Token(%s)[^<]*/>(?=(?:[ \t\r\n]|\\[nrt])*+<)" % (prefix, position))
