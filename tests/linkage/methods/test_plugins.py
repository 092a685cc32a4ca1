"""Test the plug-ins in LINKY_METHODS. The tutorial test runs a valid one through each interface."""

import pytest

import linkage
from linky.cli.main import main
from tests.utils.files import DATA_DIRECTORY

PLUGIN_TEMPLATE = """from dataclasses import dataclass
import polars as pl
from linkage import score
from linkage.methods.method import Method, Parameters, parameter

@dataclass(frozen=True)
class Settings(Parameters):
    {field}

METHOD = Method("Mine", "", (), Settings, lambda task, settings: {output})
"""
VALID_FIELDS = {
    "field": 'boost: float = parameter(1.0, "Boost", "")',
    "output": 'pl.DataFrame({"source": [0], "target": [0], "score": [settings.boost], "note": ["x"]})',
}


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    def write_plugin(name="mine.py", text=PLUGIN_TEMPLATE, **overrides):
        (tmp_path / name).write_text(text.format(**VALID_FIELDS | overrides))
        monkeypatch.setenv("LINKY_METHODS", str(tmp_path / name))
        return tmp_path / name

    return write_plugin


def test_plugin_is_named_after_its_file_and_its_text_columns_are_dropped(install_plugin, tiny):
    install_plugin()
    assert list(linkage.METHODS)[-1] == "mine"
    assert linkage.link(tiny, "mine", boost=3).rankings.rows() == [(0, 0, 3.0)]


def test_method_name_is_never_interpreted_as_a_path(install_plugin, tiny, monkeypatch):
    path = install_plugin(text="raise SystemExit")
    monkeypatch.delenv("LINKY_METHODS")
    monkeypatch.chdir(path.parent)
    for name in (str(path), path.name, path.stem):
        with pytest.raises(linkage.InputError, match="There is no method"):
            linkage.link(tiny, name)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"name": "baseline.py"}, "a method named baseline already exists"),
        ({"name": "mine.txt"}, "must name Python files"),
        ({"text": "\nimport absent"}, "mine.py, line 2: ModuleNotFoundError"),
        ({"text": "def"}, "SyntaxError: invalid syntax (mine.py, line 1)"),
        ({"text": ""}, "must define METHOD"),
        ({"field": "boost: int = 1"}, "declare boost with parameter(...)"),
        ({"field": 'split: int = parameter(1, "", "")'}, "cannot be named split"),
        ({"field": 'record: int = parameter(1, "", "")'}, "--record is a flag of this command"),
        ({"output": "[(0, 0, 1)]"}, "must return a polars frame"),
        ({"output": 'pl.DataFrame({"source": ["ann"], "target": [-1], "score": [1]})'}, "unknown identity"),
    ],
)
def test_invalid_plugin_is_rejected_with_a_specific_error(install_plugin, overrides, message, capsys):
    output_path = install_plugin(**overrides).with_name("out.csv")
    assert main(["link", str(DATA_DIRECTORY / "tiny"), "--method", "mine", "--out", str(output_path)]) == 1
    assert message in capsys.readouterr().err


def test_a_parameter_is_scoped_to_its_method(install_plugin):
    output = 'pl.DataFrame({"source": [0], "target": [0], "score": [settings.names]})'
    output_path = install_plugin(field='names: int = parameter(1, "", "")', output=output).with_name(
        "out.csv"
    )
    arguments = ["link", str(DATA_DIRECTORY / "tiny"), "--out", str(output_path)]
    assert main([*arguments, "--names", "7", "--method", "mine"]) == 0
    assert output_path.read_text().endswith(",7.0\n")


def test_the_methods_command_says_which_methods_cannot_run(install_plugin, capsys):
    install_plugin()
    assert main(["methods", str(DATA_DIRECTORY / "tiny")]) == 0
    stdout = capsys.readouterr().out
    assert [name for name in linkage.METHODS if f"\n  {name} " not in stdout] == []
    assert "Plug-ins:\n  mine" in stdout
    assert "Cannot run: IsoRank needs training pairs." in stdout
    assert "Cannot run: REGAL" not in stdout


def test_server_does_not_start_with_a_missing_plugin_file(install_plugin, capsys):
    install_plugin().unlink()
    assert main(["serve", "--port", "0"]) == 1
    assert "mine.py: LINKY_METHODS names this file, and it does not exist" in capsys.readouterr().err
