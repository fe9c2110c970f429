"""The `mf` command, and the one place where errors become messages and exit statuses."""

from collections.abc import Sequence
from importlib import import_module

import click

from mfcli.batch.interrupts import raise_if_interrupted
from mfcli.cli.console import ExitStatus, complain
from mfcli.cli.options import version_option
from mfcli.errors import OptionError

COMMANDS = ("compress", "decompress", "separate", "watch", "inspect", "fill")


class LazyGroup(click.Group):
    """Imports a command's module only when that command is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"mfcli.cli.{cmd_name}"), cmd_name)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@version_option
def mf() -> None:
    """Matrix factorization for images and video.

    Each command takes files and folders. `mf COMMAND --help` lists its options.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    try:
        try:
            return mf.main(arguments, prog_name="mf", standalone_mode=False) or ExitStatus.OK
        finally:
            raise_if_interrupted()
    except KeyboardInterrupt, click.Abort:
        complain("interrupted")
        return ExitStatus.INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return ExitStatus.USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "mf"
        complain(f"{error.format_message()} See `{command} --help`.")
        return ExitStatus.USAGE
    except Exception as error:
        from mfcli.batch.tasks import explain

        complain(explain(error))
        return ExitStatus.USAGE if isinstance(error, OptionError) else ExitStatus.FAILED
