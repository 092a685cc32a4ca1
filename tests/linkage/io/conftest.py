import pytest

from linkage import read_dataset


@pytest.fixture
def write_files(tmp_path):
    """Return a function that writes a mapping of paths to text or bytes, and returns their directory."""

    def write_directory(files):
        directory = tmp_path / "input"
        for name, content in files.items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return directory

    return write_directory


@pytest.fixture
def read_file(tmp_path):
    """Return a function that writes one file and reads it as a dataset."""

    def write_and_read_file(name, text, **corrections):
        (tmp_path / name).write_text(text)
        return read_dataset(tmp_path / name, **corrections)

    return write_and_read_file
