"""Maximum input sizes. Larger input raises InputError, unless noted otherwise."""

GIGABYTE = 1024**3

UPLOAD_BYTES = 4 * GIGABYTE
TABLE_BYTES = 4 * GIGABYTE
UNPACKED_BYTES = 20 * GIGABYTE
ARCHIVE_FILES = 1_000_000
TABLE_ROWS = 200_000_000
# Ids and names are indexed, and a database index entry is limited to about 2,700 bytes.
NAME_CHARACTERS = 500
CELL_CHARACTERS = 1_000_000
IMAGE_PIXELS = 50_000_000
TABLE_COLUMNS = 5_000
# Workbooks and XML graphs have lower limits because they are parsed element by element in Python.
XML_BYTES = GIGABYTE
SHEET_CELLS = 50_000_000
ARRAY_BYTES = 4 * GIGABYTE
# Declared array bytes for each byte of their file. Deflate compresses by a factor of 1,032 at most.
ARRAY_EXPANSION = 2_000
# Nodes that a numbering implies, but that have no edge or attribute.
IMPLIED_NODES = 1_000_000
# Rows or columns of a matrix. A small sparse file can declare an arbitrarily large shape.
MATRIX_SIDE = 20_000_000
# Entries of a dense score matrix. Above this limit, only each source's best candidates are retained.
MATRIX_CANDIDATES = 30_000_000
# Source-target pairs of a solution that consists of two embeddings.
COMPARED_PAIRS = 10**10
