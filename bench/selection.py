"""Chooses architectures on the command line."""

import argparse

from bench.further_models import FURTHER_MODELS
from bench.models import MODELS, Architecture


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help=f"default: {' '.join(MODELS)}")
    add("--further", action="store_true", help=f"take {' '.join(FURTHER_MODELS)}")


def choose_models(
    parser: argparse.ArgumentParser, options: argparse.Namespace
) -> dict[str, Architecture]:
    known = MODELS | FURTHER_MODELS
    if unknown := [name for name in options.models if name not in known]:
        parser.error(f"no model is named {unknown[0]}; choose from {' '.join(known)}")
    names = [*options.models, *(FURTHER_MODELS if options.further else [])]
    return {name: known[name] for name in names} or MODELS
