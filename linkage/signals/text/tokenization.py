"""Word tokenisation for text in any script."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from icu4py.breakers import WordBreaker

_MARKUP_PATTERN = re.compile(r"https?://\S+|www\.\S+|&#?\w+;")
_LETTER_PATTERN = re.compile(r"[^\W\d_]")
_FIRST_IDEOGRAPH = "\u2e80"

_STOP_LIST = """
about above after again all also am an and any are aren't as at be because been before being below between
both but by can can't cannot could did didn't do does doesn't doing don't down during each either even few
for from get got had has have haven't having he her here hers him his how however i'd i'll i'm i've if in
into is isn't it it's its just like may me might more most much must my no nor not now of off on one only or
other our out over own rt same she should so some such than that that's the their them then there there's
these they they're this those though through to too under until up us very via was wasn't we we're were
what when where whether which while who why will with won't would you you'll you're your
al con de del el en es la las lo los para por que se un una   au des du est et je le les pas pour une
das dem den der ein eine ich ist mit nicht und von zu   da em não os um uma   dan di ini itu yang
на не что это как по   في من على   的 了 是 我 你 在 和 也 就 都   の に は を が と で た て も です ます
"""
STOP_WORDS = frozenset(_STOP_LIST.split())


def tokenize_text(text: str) -> list[str]:
    """Return the case-folded words of `text`, without URLs and stop words. ICU segments unspaced scripts."""
    folded = unicodedata.normalize("NFKC", _MARKUP_PATTERN.sub(" ", text)).casefold().replace("’", "'")
    return [
        word
        for word in WordBreaker(folded, "en")
        if word not in STOP_WORDS
        and (len(word) > 1 or word >= _FIRST_IDEOGRAPH)
        and _LETTER_PATTERN.search(word)
    ]


def count_words(texts: Iterable[str]) -> Counter[str]:
    """Count the tokens of all `texts`."""
    return Counter(tokenize_text("\n".join(texts)))
