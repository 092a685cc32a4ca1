import gzip
import re
import struct
import zipfile

import pytest

from linkage import InputError, limits, read_dataset, unpacked

TABLES = {"source/identities.csv": "id,image\n1,a.png\n", "target/identities.csv": "id\na\n"}


@pytest.fixture
def write_zip(tmp_path):
    def write_archive(files):
        with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return tmp_path / "data.zip"

    return write_archive


def patch_zip_directory(path, offset, field_format, value):
    """Change one field of each entry in the zip's directory."""
    content = bytearray(path.read_bytes())
    index = -1
    while (index := content.find(b"PK\x01\x02", index + 1)) >= 0:
        struct.pack_into(field_format, content, index + offset, value)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "files",
    [
        TABLES,
        {f"my data/{name}": text for name, text in TABLES.items()} | {"__MACOSX/._source": ""},
        {name.replace("/", "\\").title(): text for name, text in TABLES.items()},
    ],
    ids=["plain", "wrapped by a Mac", "from Windows"],
)
def test_a_zip_is_read_like_its_directory(write_zip, files):
    dataset = read_dataset(write_zip(files))
    assert [network.identities["id"].item() for network in dataset.networks.values()] == ["1", "a"]


def test_images_last_as_long_as_the_zip_is_unpacked(write_zip):
    with unpacked(write_zip(TABLES | {"source/images/a.png": "picture"})) as directory:
        assert read_dataset(directory).source.images["a.png"].read_text() == "picture"
    assert not directory.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (TABLES | {"source/../../stray.txt": ""}, "leads outside the zip"),
        (TABLES | {"x" * 300: ""}, "too long"),
        (TABLES | {"source\\identities.csv": ""}, "twice"),
        (TABLES | {"source": ""}, "a file and a directory of the same name"),
        (TABLES | {"source/identities.tsv": "id\n1\n"}, "is the same table"),
        ({"README.md": "Soon", "LICENSE": "Free"}, "No dataset was found"),
    ],
)
def test_a_zip_with_wrong_paths_is_rejected(write_zip, files, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_zip(files))


def test_a_zip_that_would_unpack_past_the_limit_is_rejected(write_zip):
    count = limits.UNPACKED_BYTES // (2 * limits.GIGABYTE) + 1
    path = patch_zip_directory(
        write_zip({f"{index}.txt": "" for index in range(count)}), 24, "<I", 2 * limits.GIGABYTE
    )
    with pytest.raises(InputError, match="may unpack to at most 20 GB"):
        read_dataset(path)


def test_a_zip_that_understates_its_sizes_is_rejected(write_zip):
    with pytest.raises(InputError, match="damaged"):
        read_dataset(patch_zip_directory(write_zip(TABLES), 24, "<I", 2))


def test_a_zip_with_a_password_is_rejected(write_zip):
    with pytest.raises(InputError, match="has a password"):
        read_dataset(patch_zip_directory(write_zip(TABLES), 8, "<H", 1))


def test_a_zip_that_was_truncated_is_rejected(write_zip):
    path = write_zip(TABLES)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a zip file, or it is damaged"):
        read_dataset(path)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("ARCHIVE_FILES", 2, "at most 2 files"),
        ("TABLE_BYTES", 1000, "edges.csv.gz: a table may hold at most"),
    ],
)
def test_input_past_a_lowered_limit_is_rejected(write_zip, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        read_dataset(write_zip(TABLES | {"source/edges.csv.gz": gzip.compress(b"1,1\n" * 1000)}))


def test_utf8_names_are_read_without_the_utf8_flag(write_zip):
    files = {"source/identities.csv": "id,image\n1,张三.png\n", "source/images/张三.png": "image"}
    path = patch_zip_directory(write_zip(files), 8, "<H", 0)
    # The flags are repeated in each member's local header.
    path.write_bytes(re.sub(rb"(?s)(PK\x03\x04..)\x00\x08", rb"\1\0\0", path.read_bytes()))
    with unpacked(path) as directory:
        assert read_dataset(directory).source.images["张三.png"].read_text() == "image"
