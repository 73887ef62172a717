import json
import random
import shutil
import subprocess

import pytest

from referee.entries.source import python_sample_names, sample_names
from referee.rules.variants import Rules
from sample_bots.training import weights
from tests.commands import need, referee
from tests.in_process import SAMPLES, play, sample
from tests.sample_bots.rivals import Dumper, Unruly

pytestmark = pytest.mark.slow

NATIVE = SAMPLES / "champion-native"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("c++")
    built = tmp_path_factory.mktemp("native") / "bot"
    subprocess.run(
        ["c++", "-std=c++20", "-D_GLIBCXX_ASSERTIONS", NATIVE / "main.cpp", "-o", built], check=True
    )
    return built


class Both:
    """Tells both champions everything, and checks that they answer alike."""

    def __init__(self, process):
        self.python, self.process = sample("champion"), process
        self.replies = 0

    def handle(self, message):
        unknown = {"later": {"id": [7, {"type": '"],\\'}], "hand": []}}
        print(json.dumps(unknown | message), file=self.process.stdin, flush=True)
        if (reply := self.python.handle(message)) is not None:
            assert json.loads(self.process.stdout.readline()) == reply
            self.replies += 1
        return reply


@pytest.mark.parametrize(
    ("seats", "rules"),
    [
        (4, {}),
        (2, {"honest_count": False}),
        (3, {"decks": 4}),
        (10, {"play_on": True}),
        (5, {"honest_count": False, "notice": 0.05, "play_on": True}),
        (4, {"honest_count": False, "notice": 0}),
    ],
    ids=str,
)
def test_both_champions_make_the_same_moves(program, seats, rules):
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        both = Both(process)
        both.handle({"type": "hello", "id": 0})
        both.handle({"type": "gossip"})
        for number in range(5):
            odd = [Unruly(number), sample("bluffer"), Dumper(), Unruly(number, patience=7), sample("skeptic")]
            bots = [both, *(odd * 3)[number:][: seats - 1]]
            entries = list(zip(['"', "é", "\\", "a,b", "]", *"vwxyz"], bots, strict=False))
            random.Random(number).shuffle(entries)
            names, bots = zip(*entries, strict=True)
            play(bots, b"same %d" % number, Rules(max_turns=40, **rules), list(names))
        process.stdin.close()
        assert process.stdout.read() == ""
    assert process.returncode == 0
    assert both.replies > 50


def test_both_champions_have_the_same_weights(tmp_path):
    weights.write(weights.read(SAMPLES / "champion"), tmp_path)
    shipped = [NATIVE / "weights.inc", *(SAMPLES / "champion/weights").iterdir()]
    written = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert {f.name: hash(f.read_text()) for f in written} == {f.name: hash(f.read_text()) for f in shipped}


def test_it_is_the_only_sample_that_is_never_seated_unasked():
    assert set(sample_names()) - set(python_sample_names()) == {"champion-native"}


def test_without_a_compiler_it_says_what_to_install(tmp_path):
    if bwrap := shutil.which("bwrap"):
        (tmp_path / "bwrap").symlink_to(bwrap)
    done = referee("check", "sample:champion-native", code=1, cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert "sudo apt-get install g++" in done.stdout + done.stderr
