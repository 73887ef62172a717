import itertools
import random
import re
from pathlib import PurePosixPath

import pytest

from referee.analysis import copies
from referee.analysis.audit import audit
from referee.analysis.tokens import read_program
from referee.errors import BadInput
from referee.protocol.limits import Limits
from referee.results.location import lock_results
from referee.results.reader import open_results
from referee.results.rows import Provenance, Setup
from referee.results.store import open_store
from referee.rules.variants import Rules
from tests.commands import SEED
from tests.in_process import SAMPLES
from tests.reports.web_results import run

# The file to edit, then how to write a comment, a function, a variable, a test and a loop.
LANGUAGES = {
    "python": (
        "strategy.py",
        "# {}",
        "def {}(hand, pile):\n{}\n    return {}\n",
        "    {} = {}",
        "    if {}:\n        {} += {}",
        "    for card in hand:\n        {} += {}",
    ),
    "javascript": (
        "strategy.js",
        "// {}",
        "function {}(hand, pile) {{\n{}\n  return {};\n}}",
        "  let {} = {};",
        "  if ({}) {} += {};",
        "  for (const card of hand) {} += {};",
    ),
    "java": (
        "Strategy.java",
        "/* {} */",
        "static int {}(int[] hand, int pile) {{\n{}\n  return {};\n}}",
        "  int {} = {};",
        "  if ({}) {} += {};",
        "  for (int card : hand) {} += {};",
    ),
    "cpp": (
        "strategy.cpp",
        "// {}",
        "int {}(Cards hand, int pile) {{\n{}\n  return {};\n}}",
        "  int {} = {};",
        "  if ({}) {} += {};",
        "  for (int card : hand) {} += {};",
    ),
}


def functions(language, seed, count=4):
    """Return small functions in one style and with the same few names, which differ from seed to seed."""
    _, _, function, variable, test, loop = LANGUAGES[language]
    chance = random.Random(seed)

    def term():
        parts = chance.choices(["pile", "risk", "hand[0]", "1", "2", "4"], k=2)
        return f" {chance.choice('+-*')} ".join(parts)

    def statement():
        if chance.random() < 0.3:
            return loop.format("risk", term())
        return test.format(f"{term()} {chance.choice('<>')} {chance.randrange(9)}", "risk", term())

    bodies = [
        "\n".join([variable.format("risk", "pile"), *(statement() for _ in range(3))]) for _ in range(count)
    ]
    return [function.format(f"weigh{index}", body, term()) for index, body in enumerate(bodies)]


def files_of(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def on_starter(language, parts):
    files = files_of(SAMPLES / "starters" / language)
    files[LANGUAGES[language][0]] += "\n" + "\n".join(parts)
    return files


def disguised(language, parts):
    names = {"hand": "mine", "pile": "heap", "risk": "q", "card": "each", "weigh": "judge"}
    comment = LANGUAGES[language][1].format("All my own work")
    renamed = [re.sub("|".join(names), lambda found: names[found[0]], part) for part in reversed(parts)]
    return [part.replace("\n", f"  {comment}\n\n").replace(" + ", "+") for part in renamed]


def stored(folder, entries, samples=()):
    results = folder / "results"
    with lock_results(results), open_store(results) as store:
        digests = {name: str(sorted(files.items())) for name, files in entries.items()}
        store.plan(Setup("Class", SEED, 2, Rules().for_seats(2), Limits(), False, deals=1), digests, [])
        for bot in store.read().entrants:
            for name, text in entries[bot.name].items():
                path = folder / "bots" / bot.name / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
            store.keep_revision(bot, Provenance(None, sample=bot.name in samples), folder / "bots" / bot.name)
    return results


def audited(results, *base):
    with open_results(results) as opened:
        return audit(opened, base)


def pairs(found):
    return sorted(finding.bots for finding in found.findings)


@pytest.mark.slow
def test_disguised_copies_are_found_in_each_language_and_shown(tmp_path):
    entries = {}
    for language in LANGUAGES:
        parts = functions(language, language)
        entries[f"{language}-a"] = on_starter(language, parts)
        entries[f"{language}-b"] = on_starter(
            language, disguised(language, parts) + functions(language, 1, 1)
        )
        entries[f"{language}-c"] = on_starter(language, functions(language, f"other {language}"))
    results = stored(tmp_path, entries)
    found = audited(results)
    assert pairs(found) == [[f"{language}-a", f"{language}-b"] for language in sorted(LANGUAGES)]
    out, _ = run("audit", results)
    for finding in found.findings:
        for place in finding.parts[0]:
            lines = entries[place.bot][place.file].split("\n")
            assert place.excerpt == lines[place.first_line - 1 : place.last_line][:6]
            assert f"{place.bot}'s {place.file}:{place.first_line}-{place.last_line}" in out
        assert "risk" in "".join(finding.parts[0][0].excerpt)


@pytest.mark.slow
def test_thirty_strategies_on_one_starter_and_untouched_starters_are_no_copies(tmp_path):
    entries = {
        f"bot-{seed}": on_starter("python", functions("python", seed, 1 + seed % 4)) for seed in range(30)
    }
    entries |= dict.fromkeys(("idle", "lazy"), on_starter("java", []))
    found = audited(stored(tmp_path, entries))
    assert found.findings == []
    assert any("starter or template: idle, lazy." in note for note in found.notes)


@pytest.mark.slow
def test_a_copy_of_a_sample_names_that_sample_alone(tmp_path):
    names = [path.parent.name for path in SAMPLES.glob("*/main.*")]
    entries = {f"my-{name}": files_of(SAMPLES / name) for name in names} | {
        "house": files_of(SAMPLES / "counter")
    }
    found = audited(stored(tmp_path, entries, samples=["house"]))
    assert pairs(found) == sorted([f"my-{name}", f"sample:{name}"] for name in names)


def test_the_hosts_template_is_left_out_when_named(tmp_path):
    template = "\n".join(functions("python", "template", 8))
    entries = {
        name: {"main.py": template + "\n".join(functions("python", name, 2))} for name in ("ana", "bo")
    }
    results = stored(tmp_path, entries)
    assert pairs(audited(results)) == [["ana", "bo"]]
    base = tmp_path / "template"
    with pytest.raises(BadInput, match="no such file or folder"):
        audited(results, base)
    base.mkdir()
    with pytest.raises(BadInput, match="holds no source"):
        audited(results, base)
    (base / "bot.py").write_bytes(template.replace("\n", "\r\n").encode("utf-16"))
    assert audited(results, base).findings == []


def test_vendored_packages_are_left_out(tmp_path):
    def library(seed):
        return "\n".join(disguised("python", functions("python", seed, 12)))

    packages = {
        "vendor/deck.py": library(1) + "\ncards = 52",
        "maths/sums.py": library(2),
        "single.py": "# Copyright the authors\n" + library(3),
        "decks/__init__.py": library(4) + "\ncards = 52",
        "decks-1.0.dist-info/RECORD": "decks/__init__.py,,\n",
    }
    entries = {name: on_starter("python", functions("python", name)) | packages for name in ("ana", "bo")}
    assert audited(stored(tmp_path, entries)).findings == []


def test_what_cannot_be_read_is_said_and_equal_programs_are_still_found(tmp_path):
    entries = {name: {"bot.jar": "PK"} for name in ("ana", "bo")} | {
        "cy": {"main.py": "cards = 1\n" * 60_000}
    }
    found = audited(stored(tmp_path, entries))
    assert pairs(found) == [["ana", "bo"]]
    assert any("too large: main.py of cy" in note for note in found.notes)


def test_looking_up_pairs_finds_what_comparing_every_pair_does(monkeypatch):
    def every_pair(works, common):
        for first, second in itertools.combinations(works, 2):
            yield first, second, (first.phrases & second.phrases) - common, True

    chance, handed_out, entries = random.Random(0), functions("python", "handed out", 12), {}
    for number in range(24):
        parts = functions("python", chance.randrange(20), chance.choice([1, 1, 5]))
        if number % 3 == 0:
            parts += handed_out
        entries[str(number)] = read_program({PurePosixPath("bot.py"): "\n".join(parts).encode()})
    found = copies.find_copies(entries, {}, [])
    monkeypatch.setattr(copies, "_pairs_to_compare", every_pair)
    expected = copies.find_copies(entries, {}, [])
    assert found.has_common_code
    assert found.found == expected.found != []
    assert sorted(found.other_shares) == sorted(expected.other_shares)
