"""How `--help` lays out commands and options."""

from typing import Any

# An option that is not named here is about the reports.
_GROUPS = {
    "Gate": (
        *("min_coverage", "min_reach", "metric", "reach_metric", "rules", "per_function"),
        *("baseline", "max_drop", "require_use", "exit_zero"),
    ),
    "Scope": ("include", "exclude", "every"),
    "Source": ("since", "patch", "source_root", "path_map"),
    "Reading the inputs": ("remap", "debug_file", "debug_dir", "arch", "jobs"),
    "Block weights": ("inference", "max_propagate_iterations"),
    "Output": (),
    "General": ("config", "no_config", "help"),
}
_GROUP_OF = {name: group for group, names in _GROUPS.items() for name in names}


def write_parameters(command: Any, ctx: Any, formatter: Any, *, as_default: bool = False) -> None:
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


def write_commands(commands: dict[str, Any], formatter: Any) -> None:
    """A summary wraps, where typer would cut it off."""
    with formatter.section("Commands"):
        formatter.write_dl([(name, command.help.partition("\n")[0]) for name, command in commands.items()])
