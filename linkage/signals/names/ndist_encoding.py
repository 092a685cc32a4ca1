"""The character encoding that `ndist` produces and its kernel reads."""

# The cost of a comparison is the product of the two lengths, so longer names are truncated.
MAX_NAME_LENGTH = 256
VOWELS = "aeiouy"
# The code of a vowel uses only these bits. They are zero in the code of every other character.
VOWEL_BITS = 7
# The code that pads the start of a name.
SENTINEL = VOWEL_BITS + 1
