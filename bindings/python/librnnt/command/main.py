"""Reads the command line, runs a verb, and turns its errors into messages and an exit status."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .._native.library import version
from ..config import show_config
from . import align, transcribe
from .files import UsageError, complain


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "librnnt",
        description="Transcribes recordings, and finds the times of a known text.",
        epilog="The exit status is 0 on success, 1 if any file failed, and 2 for a wrong command line.",
    )
    parser.add_argument("--version", action="version", version=version())
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for verb in transcribe, align:
        own = verbs.add_parser(verb.__name__.split(".")[-1], help=verb.__doc__, description=verb.__doc__)
        verb.add_arguments(own)
        own.add_argument(
            "--model",
            default="nvidia/parakeet-tdt-0.6b-v3",
            help="a CTC model or a transducer of transformers: its folder, or its name on the Hugging Face "
            "Hub. The default, %(default)s, is a download of 2.5 GB",
        )
        own.add_argument("--device", default="cpu", help="where the speech model runs, such as cuda")
        own.set_defaults(run=verb.run, parser=own)
    config = verbs.add_parser("config", help="Prints what a bug report needs.")
    config.set_defaults(run=lambda arguments: show_config())
    return parser


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would redirect it in a code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = make_parser().parse_args(words)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *place, **more: complain(f"warning: {message}")
            status: int = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except UsageError as error:
        arguments.parser.error(str(error))
    except BrokenPipeError:
        # Python would try to flush again as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, ValueError, ImportError) as error:
        complain(error)
    except KeyboardInterrupt:
        return 130
    return 1
