"""Generate synthetic datasets for demonstrations, tests and timing, but not for measuring accuracy."""

from linkage.synthetic.generator import generate
from linkage.synthetic.word_overlap import shared_words

__all__ = ["generate", "shared_words"]
