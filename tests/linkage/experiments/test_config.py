import re

import pytest

from linkage import InputError
from linkage.experiments.config import read_experiment

DATASETS = 'datasets = ["."]\n'
METHOD = '[[methods]]\nname = "parrot"\n'
COMMAND = '[[methods]]\nname = "mine"\ncommand = '


def read_text(tmp_path, text):
    (tmp_path / "experiment.toml").write_text(text)
    return read_experiment(tmp_path / "experiment.toml")


def test_defaults(tmp_path):
    experiment = read_text(tmp_path, DATASETS + METHOD)
    assert experiment.seeds == [0]
    assert experiment.metrics == ["prec@1", "mrr", "hits@3", "hits@5", "hits@10"]
    assert experiment.datasets[0].path == tmp_path


def test_a_grid_gives_rows_and_tuning_gives_candidates(tmp_path):
    text = DATASETS + METHOD + "grid = { features = [true, false] }\ntune = { gamma = [0.2, 0.8] }"
    variants = read_text(tmp_path, text).variants
    assert [row.label for row in variants] == [
        "parrot (features=true, tuned)",
        "parrot (features=false, tuned)",
    ]
    assert variants[1].candidates == [{"features": False, "gamma": 0.2}, {"features": False, "gamma": 0.8}]


def test_a_value_is_one_argument_and_other_braces_stay(tmp_path):
    text = DATASETS + COMMAND + """'run {output} --x={x} "{{x}} {}"'\nparameters = { x = "a; b {seed}" }"""
    command = read_text(tmp_path, text).variants[0].implementation
    arguments = command.format_arguments({"output": "o", "x": "a; b {seed}", "seed": 1})
    assert arguments == ["run", "o", "--x=a; b {seed}", "{x} {}"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (METHOD, "datasets is required"),
        (DATASETS, "methods is required"),
        ("datasets = [", "invalid TOML"),
        ('datasets = ["absent"]\n' + METHOD, "datasets[0]: "),
        ('datasets = [".", "."]\n' + METHOD, "datasets has"),
        ('datasets = [{ path = ".", read = { dates = "x" } }]\n' + METHOD, "datasets[0].read.dates"),
        (DATASETS + "seed = [1]\n" + METHOD, "seed is not a known key"),
        (DATASETS + "seeds = []\n" + METHOD, "seeds must not be empty"),
        (DATASETS + "seeds = [0, true]\n" + METHOD, "seeds[1] must be an integer"),
        (DATASETS + "train_fractions = [20]\n" + METHOD, "train_fractions[0] must be in (0, 1), got 20"),
        (DATASETS + 'metrics = ["hits@0"]\n' + METHOD, "metrics[0]"),
        (DATASETS + '[evaluation]\ncandidates = "some"\n' + METHOD, "evaluation.candidates"),
        (DATASETS + "[noise]\nedge = [0.1]\n" + METHOD, "noise.edge is not a known key"),
        (DATASETS + "[noise]\nedges = [nan]\n" + METHOD, "noise.edges[0]"),
        (DATASETS + '[[methods]]\nname = "parot"', "methods[0].name: There is no method"),
        (DATASETS + METHOD + METHOD, "methods has 'parrot' twice"),
        (DATASETS + METHOD + "grid = { gama = [0.1] }", "methods[0].grid.gama"),
        (DATASETS + METHOD + "grid = { gamma = 0.1 }", "methods[0].grid: gamma must be a non-empty list"),
        (DATASETS + METHOD + "tune = { gamma = [0.1, 7] }", "methods[0].tune.gamma: gamma must be in"),
        (DATASETS + METHOD + "grid = { gamma = [0.1] }\ntune = { gamma = [0.2] }", "gamma is set twice"),
        (DATASETS + METHOD + "parameters = { seed = 1 }", "methods[0].parameters.seed"),
        (DATASETS + COMMAND + '"run {arrays}"', "methods[0].command: the placeholder {output} is required"),
        (DATASETS + COMMAND + '"run {output} {sede}"', "methods[0].command: {sede} is not a placeholder"),
        (DATASETS + COMMAND + '"run {output}"\ngrid = { x = [1] }', "methods[0].grid.x"),
        (DATASETS + COMMAND + '"run {output}"\ninputs = ["absent/*"]', "methods[0].inputs[0]"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, text, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        read_text(tmp_path, text)
