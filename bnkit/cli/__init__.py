"""The command line: the only code that prints."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence

from bnkit.cli import asking, files, learning
from bnkit.cli.app import app
from bnkit.cli.output import showing_progress, tell
from bnkit.errors import BnkitError, BnkitWarning

__all__ = ["asking", "files", "learning", "main", "run"]


def run() -> None:
    """The program. Its imports leave a million objects that the collector need never look at."""
    gc.set_threshold(100_000, 20, 20)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 for success, 1 for a refusal, or 2 for wrong usage."""
    from cyclopts import CycloptsError

    try:
        with warnings.catch_warnings(), showing_progress():
            warnings.simplefilter("always", BnkitWarning)
            warnings.showwarning = lambda message, *_, **__: tell("warning", message)
            app(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
    except CycloptsError as error:
        advice = (
            "Name the file to write with -o FILE." if "--output" in str(error) else "See --help."
        )
        tell("error", f"{error} {advice}")
        return 2
    except BrokenPipeError:  # whoever was reading has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (BnkitError, OSError) as error:
        tell("error", error)
        return 1
    except KeyboardInterrupt:
        tell("stopped", "no file was changed")
        return 130
    return 0
