"""The command line. Its imports of the rest of the package are lazy, so that --help is instant."""

import gc
import logging
import signal
import sys
from typing import Any

import click

from puffer_sim import __version__
from puffer_sim.cli import data, explaining, reading, running, setup
from puffer_sim.errors import InputError, PathError

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class Commands(click.Group):
    """Exit 2 for a mistake in the input, 1 for any other failure; neither shows a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            message, code = "Interrupted. What is stored is safe; run it again to carry on.", 130
        except InputError as error:
            message, code = f"Error: {error}", 2
        except BrokenPipeError:
            raise
        except OSError as error:
            is_mistake = isinstance(
                error,
                FileNotFoundError | FileExistsError | NotADirectoryError | IsADirectoryError,
            )
            message, code = f"Error: {error}", 2 if is_mistake else 1
        except (PathError, MemoryError) as error:
            message, code = f"Error: {str(error) or 'out of memory'}", 1
        click.echo(message, err=True)
        raise click.exceptions.Exit(code)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="puffer-sim")
def cli() -> None:
    """Preconditioning the Lasso: reproduce Jia and Rohe (2015), or try it on your own data.

    CONFIG is a YAML file, or the name of one that ships with the package, such as fig4.
    """


for command in (
    running.run, reading.plot, reading.check, reading.report, reading.status, running.replay,
    explaining.explain, running.merge, reading.compare, data.fit, data.predict, data.diagnose,
    setup.init, setup.list_parts, setup.schema,
):  # fmt: skip
    cli.add_command(command)


def main() -> None:
    logging.basicConfig(format="Note: %(message)s")
    # A batch system ends a job with SIGTERM; treat it like Ctrl-C, so that rows are saved.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports and figures make many objects that last. Searching them for cycles, now and then and
    # once more at exit, would take a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        cli()
    finally:
        gc.freeze()
