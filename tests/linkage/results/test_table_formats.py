import csv
import io
import shutil
import subprocess
import sys

import pytest

from linkage.results.runs import RunRecord, build_runs_table, group_runs
from linkage.results.table_formats import Cell, ResultTable

NAMES = [r"50% & $x_1^2$ #{~} \input{/nonexistent}", "[ours]* <b>|</b>\nJosé", "李明", "=1+1"]
TABLE = ResultTable(
    "Of a_b: ≥ 100%",
    ["Solution", "Prec@1"],
    [
        (name, [Cell(0.2 * index, (0.0, 0.9), marks="a" if index == 3 else "")])
        for index, name in enumerate(NAMES)
    ],
)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_special_characters_in_names(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    document = preamble + TABLE.render("latex") + r"\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert compiled.returncode == 0, compiled.stdout


def test_latex_escapes_names_and_marks_the_best():
    lines = TABLE.render("latex").splitlines()
    assert lines[-5:-3] == [r"=1+1 & \textbf{0.600}\textsuperscript{a} \\", r" & {\scriptsize .000--.900} \\"]
    assert lines[8].startswith(
        r"50\% \& \$x\_1\textasciicircum{}2\$ \#\{\textasciitilde{}\} \textbackslash{}input"
    )


def test_markdown_escapes_names():
    assert (
        r"| \[ours\]\* \<b\>\|\</b\> José | 0.200 [0.000, 0.900] |" in TABLE.render("markdown").splitlines()
    )


def test_csv_escapes_formulas_and_includes_the_caption():
    rows = list(csv.DictReader(io.StringIO(TABLE.render("csv"))))
    assert (rows[3]["row"], float(rows[3]["value"]), rows[3]["about"]) == ("'=1+1", 0.2 * 3, TABLE.caption)


def test_the_command_names_rows_after_their_files(inputs):
    runs = [inputs / "runs" / name for name in ("clean.csv", "ties.csv")]
    latex = subprocess.check_output(
        [sys.executable, "-m", "linky", "score", inputs / "tiny", *runs, "--latex"], text=True
    )
    assert r"(a) clean & \textbf{0.500} & \textbf{0.708}" in latex
    assert "tiny: split none, truth as in its files, 4 test pairs; source to target" in latex


def test_runs_are_aggregated_and_missing_splits_are_flagged():
    runs = [
        RunRecord(label, "D", split, share, 0, {"mrr": value})
        for label, split, share, value in [
            ("A", "x", 0.2, 0.4),
            ("A", "y", 0.2, 0.6),
            ("B", "x", 0.2, 0.3),
            ("A", "z", 0.5, 0.9),
        ]
    ]
    groups = group_runs(runs)
    assert [group.missing for group in groups] == [[], ["y"], []]
    assert build_runs_table(groups, "mrr", "").render("markdown").splitlines()[:4] == [
        "| Method | given 20% | given 50% |",
        "| --- | ---: | ---: |",
        "| A | **0.500** ± 0.141 | 0.900 |",
        "| B | 0.300<sup>†</sup> | – |",
    ]


def test_folds_share_a_separate_column_and_repeats_are_flagged():
    splits = [("fold1of5-seed0", 0.8), ("fold2of5-seed0", 0.81), ("default", 0.8), ("default", 0.8)]
    table = build_runs_table(
        group_runs(RunRecord("A", "D", *split, 0, {"mrr": 0.5}) for split in splits), "mrr", ""
    )
    assert (table.column_names, [cell.marks for cell in table.rows[0][1]]) == (
        ["Method", "5 folds", "given 80%"],
        ["", "‡"],
    )
    assert "Splits: default, fold1of5-seed0, fold2of5-seed0." in table.caption
