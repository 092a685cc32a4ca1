"""Check the manual against the product: its links, the flags that it names, and its examples.

Each block fenced as ```sh run or ```python run is executed in page order, in a directory that contains a
synthetic dataset (study/ and study.zip) and two solutions for it (run.csv and other.csv). LINKY_URL and
LINKY_TOKEN point to a test server, and the shell functions of docs/api.md are defined.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import linkage
from linkage.synthetic import shared_words
from linky.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


@cache
def parse_tokens(document):
    blocks = MarkdownIt().enable("table").parse(document.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def extract_examples(document, language):
    return [token.content for token in parse_tokens(document) if token.info.split() == [language, "run"]]


def extract_anchors(document):
    tokens = parse_tokens(document)
    headings = (
        tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"
    )
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def collect_flags(parser):
    """Return the option strings of `parser` and of all its subparsers."""
    flags = set()
    for action in parser._actions:
        flags.update(action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            flags.update(*map(collect_flags, action.choices.values()))
    return flags


def parametrize_documents(pages):
    return pytest.mark.parametrize("document", pages, ids=lambda document: document.stem)


@parametrize_documents(PAGES)
def test_links_resolve_to_a_file_and_an_anchor(document):
    links = (token.attrGet("href") or token.attrGet("src") for token in parse_tokens(document))
    for link in (link for link in links if link and "://" not in link):
        name, _, anchor = link.partition("#")
        target = (document.parent / name).resolve() if name else document
        assert target.exists(), link
        assert not anchor or anchor in extract_anchors(target), link


@parametrize_documents(PAGES)
def test_the_commands_and_flags_that_a_page_names_exist(document, tmp_path, monkeypatch):
    for token in parse_tokens(document):
        match = re.match(r"(?s)# (\w+\.py)\n.*METHOD = ", token.content)
        if token.type == "fence" and match:
            (tmp_path / match[1]).write_text(token.content)
            monkeypatch.setenv("LINKY_METHODS", str(tmp_path / match[1]))
    code = (token.content for token in parse_tokens(document) if token.type in ("fence", "code_inline"))
    for name, arguments in re.findall(
        r"(?:^|bin/|\$\()linky ([a-z]+)([^#\n]*)", "\n".join(code), re.MULTILINE
    ):
        assert name in COMMANDS
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", arguments)) <= collect_flags(build_parser([name])), (
            name + arguments
        )


def test_the_reference_has_every_command():
    reference = (ROOT / "docs/command.md").read_text()
    assert [name for name in COMMANDS if f"linky {name}" not in reference] == []


@pytest.fixture(scope="module")
def example_files(synthetic_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("examples")
    dataset = linkage.read_dataset(synthetic_directory)
    shutil.make_archive(directory / "study", "zip", shutil.copytree(synthetic_directory, directory / "study"))
    linkage.link(dataset, "baseline").table(dataset).write_csv(directory / "run.csv")
    shared_words(dataset).table(dataset).write_csv(directory / "other.csv")
    return directory


@pytest.fixture
def working_directory(example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))


@parametrize_documents([document for document in PAGES if extract_examples(document, "python")])
def test_python_examples_run(document, working_directory):
    namespace = {}
    for example in extract_examples(document, "python"):
        exec(compile(example, document.name, "exec"), namespace)


@parametrize_documents([document for document in PAGES if extract_examples(document, "sh")])
def test_shell_examples_run(document, working_directory, server_url, owner):
    script = "".join([extract_examples(ROOT / "docs/api.md", "sh")[0], *extract_examples(document, "sh")])
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LINKY_URL": server_url, "LINKY_TOKEN": owner.token}
    command = ["bash", "-euxo", "pipefail", "-c", script]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr[-2000:]
    assert [job["error"] for job in owner.get_json("jobs/")["results"] if job["error"]] == []
