"""The page on reviews works when a reader follows it word for word."""

import re

import pytest

from tests.docs.test_tutorials import follow


@pytest.mark.slow
def test_the_advice_of_a_review_takes_the_starter_past_planner(tmp_path):
    review, comparison = follow("author/review.md", tmp_path).values()

    assert re.findall(r"^\d\. ([\w-]+):", review, re.MULTILINE) == ["discards-needed-card", "never-pads"]
    assert "ada (new) is better than planner (old)" in comparison
