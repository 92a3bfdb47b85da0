"""The command line. Each module here holds the command of its name, and imports nothing heavy."""

import atexit
import gc
import logging
import os
import pkgutil
import shlex
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from coolerdiff._version import __version__
from coolerdiff.cli._interrupts import orderly_interrupts
from coolerdiff.errors import CoolerdiffError, IncompleteResult, describe
from coolerdiff.settings import COMMAND_LINE


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        token = COMMAND_LINE.set(shlex.join(["coolerdiff", *sys.argv[1:]]))
        ctx.call_on_close(lambda: COMMAND_LINE.reset(token))
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            # Without a context, click prints the cause alone and no usage block.
            raise click.UsageError(error.format_message()) from error
        except BrokenPipeError:
            raise  # click ends quietly on a closed pipe.
        except (CoolerdiffError, OSError, MemoryError) as error:
            if ctx.params["debug"]:
                raise
            raise click.ClickException(describe(error)) from error


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, "-V", "--version", prog_name="coolerdiff")
@click.option("-v", "--verbose", is_flag=True, help="Log each step.")
@click.option("-d", "--debug", is_flag=True, help="Show a traceback on errors.")
def cli(verbose: bool, debug: bool) -> None:
    """Find what changed between Hi-C maps."""
    logger = logging.getLogger("coolerdiff")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.DEBUG if verbose or debug else logging.INFO)
    logger.propagate = False


def _one_line(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"Warning: {message}\n"


def main() -> None:
    # The matrices here are small; idle BLAS threads would only spin. --nproc sets the parallelism.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would keep some 50 MB that NumPy cannot reuse.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing numba and pandas makes many objects and no garbage, so spare the collector
    # from walking them, now and at exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    warnings.simplefilter("ignore", IncompleteResult)  # The summary says so.
    warnings.formatwarning = _one_line
    with orderly_interrupts():
        cli(prog_name="coolerdiff")
