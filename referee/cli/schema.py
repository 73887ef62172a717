import argparse
import json

from referee.protocol.schema import protocol_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> None:
    print(json.dumps(protocol_schema(), indent=2))
