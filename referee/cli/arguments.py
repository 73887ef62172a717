"""Add the arguments that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from referee.runtime.cores import cores

MAX_JOBS = 1024


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 19 and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return parse


def number(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= float(text) <= high:
                return float(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low} to {high}")

    return parse


game_number = whole_number(0, 10**17)


def add_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", metavar="RESULTS", type=Path, help="a results folder, or its config")
    add_round(parser, "the latest that has results")


def add_round(parser: argparse.ArgumentParser, default: str = "the first that has not finished") -> None:
    parser.add_argument("--round", metavar="NAME", help=f"use this round of the config (default: {default})")


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("table", "markdown", "csv", "json"),
        default="table",
        help="how to print it (default: table)",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=whole_number(1, MAX_JOBS),
        default=cores(),
        help="how many matches to play at once (default: one for each core)",
    )
