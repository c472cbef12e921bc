"""The commands, the layout of `--help`, and the rule that `check` may be left out."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from samplecheck.cli import commands
from samplecheck.cli.runtime import is_compiled
from samplecheck.version import __version__

# An option that is not named here is about the reports.
_GROUPS = {
    "Gate": (
        *("min_coverage", "min_reach", "metric", "reach_metric", "rules", "per_function"),
        *("baseline", "max_drop", "recent", "min_foreseen", "after_repair", "require_use", "exit_zero"),
    ),
    "Scope": ("include", "exclude", "every"),
    "Source": ("lock", "since", "patch", "source_root", "path_map"),
    "Reading the inputs": ("remap", "debug_file", "debug_dir", "arch", "jobs"),
    "Block weights": ("inference", "max_propagate_iterations"),
    "Output": (),
    "General": ("config", "no_config", "help"),
}
_GROUP_OF = {name: group for group, names in _GROUPS.items() for name in names}

DEFAULT_COMMAND = "check"
_TYPO_SIMILARITY = 0.8


def _write_parameters(command: Any, ctx: Any, formatter: Any, *, as_default: bool = False) -> None:
    """`as_default` is for the program's own help, which has its usage and `--help` already."""
    sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", *_GROUPS)}
    for parameter in command.params if as_default else command.get_params(ctx):
        is_option = parameter.param_type_name == "option"
        if (row := parameter.get_help_record(ctx)) and (is_option or not as_default):
            sections[_GROUP_OF.get(parameter.name, "Output") if is_option else "Arguments"].append(row)
    for title, rows in sections.items():
        if rows:
            with formatter.section(f"{title} ({command.name})" if as_default else title):
                formatter.write_dl(rows)


# The contexts are `Any` because their class is private to typer.
class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and not self._is_meant_for_group(ctx, args[0]):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def _is_meant_for_group(self, ctx: Any, word: str) -> bool:
        if word in self.commands or any(word in option.opts for option in self.get_params(ctx)):
            return True
        is_typo = get_close_matches(word, self.commands, cutoff=_TYPO_SIMILARITY)
        return bool(is_typo) and word.isalpha() and not Path(word).exists()

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError) as error:
            # typer would turn these into status 1, which means that the gate failed.
            raise RuntimeError(repr(error)) from error

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        default = self.commands[DEFAULT_COMMAND]
        inner = default.make_context(DEFAULT_COMMAND, [], parent=ctx, resilient_parsing=True)
        items = super().shell_complete(ctx, incomplete) + default.shell_complete(inner, incomplete)
        return list({item.value: item for item in items}.values())

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """A summary wraps, where typer would cut it off."""
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, (c.help or "").partition("\n")[0]) for name, c in self.commands.items()]
            )
        _write_parameters(self.commands[DEFAULT_COMMAND], ctx, formatter, as_default=True)


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """typer puts a required argument in braces, which reads as a choice, and hides that one repeats."""
        many = {parameter.metavar for parameter in self.params if parameter.nargs < 0}
        pieces = (piece.strip("{}") for piece in super().collect_usage_pieces(ctx))
        return [f"{piece}..." if piece.strip("[]") in many else piece for piece in pieces]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_parameters(self, ctx, formatter)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    subcommand_metavar="[COMMAND] ARGS...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=commands.GATE_STATUS_HELP,
)
for name, (function, status) in commands.COMMANDS.items():
    app.command(name, cls=_Command, epilog=status)(function)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"samplecheck {__version__} ({'compiled' if is_compiled() else 'interpreted'})")
        raise typer.Exit


@app.callback()
def _samplecheck(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check how much of an AutoFDO sample profile still lands on the right code.

    Without a command, samplecheck runs `check`:

    \b
      samplecheck lock prof.txt app
      samplecheck --min-coverage 80 prof.txt app
      samplecheck diff --since main --max-drop 2 prof.txt
      samplecheck repair prof.txt -o repaired.txt
    """
