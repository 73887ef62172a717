import argparse


def submit_remote(arguments: argparse.Namespace) -> int:
    raise NotImplementedError
