"""Reaches the machine code of a function by its name."""

from samplecheck.programs.reader import read_program


def bodies(path):
    program = read_program([str(path)])
    names = (program.names.texts[program.function_name[function]] for function in program.body_function)
    return dict(zip(names, program.bodies, strict=True))


def unreachable(cfg):
    import networkx

    return set(cfg.graph) - networkx.descendants(cfg.graph, cfg.entry) - {cfg.entry}
