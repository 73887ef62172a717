"""Entries that were made from the released starters share no code that the audit takes for their own."""

import zipfile
from pathlib import PurePosixPath

import pytest

from referee.analysis.audit import _our_templates
from referee.analysis.copies import _Work, find_copies
from referee.analysis.tokens import read_program
from referee.cli.new import LANGUAGES
from tests.commands import ROOT


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_released_starter_is_still_a_template(language):
    with zipfile.ZipFile(ROOT / "tests/fixtures/released-starters.zip") as archive:
        names = [name for name in archive.namelist() if name.startswith(f"{language}/") and name[-1] != "/"]
        program = read_program(
            {PurePosixPath(name).relative_to(language): archive.read(name) for name in names}
        )
    given = {phrase for template in _our_templates() for phrase in template.phrases}
    assert len(program.tokens) > 100
    assert not _Work("old", program, given).own
    assert find_copies({"a": program, "b": program}, {}, _our_templates()).slight == ["a", "b"]
