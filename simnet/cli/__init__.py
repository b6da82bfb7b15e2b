"""The command line. Heavy modules load only once a command runs, so help is immediate."""

from __future__ import annotations

import click

from simnet import __version__
from simnet.cli import drawing, evaluating, networks, recommending
from simnet.cli.session import Commands


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="simnet")
def main() -> None:
    """Build user similarity networks from ratings, and recommend by walking on them.

    FILE is a table of ratings, an archive or a folder, or a model saved by fit or tune.
    """


for _command in (
    *drawing.COMMANDS,
    *recommending.COMMANDS,
    *networks.COMMANDS,
    *evaluating.COMMANDS,
):
    main.add_command(_command)
