"""Cuts a failing program down to what makes it fail."""

import re
from dataclasses import replace

from .program import Argument, Options, names_in

# An op that keeps its operands' type, and is not there to keep a later one defined.
SKIPPABLE = re.compile(
    r"  (?P<name>%s\d+) = (?!arith.(m..numf|andi|minui))\S+ (?P<operands>%s\d+(, %s\d+)?) : \w+\n"
)


def with_fewer_results(program):
    """Each earlier value as the only result, then each result left out."""
    for value in program.values:
        if program.results != (value,):
            yield replace(program, results=(value,)).pruned()
    for index in range(len(program.results)) if len(program.results) > 2 else ():
        results = program.results[:index] + program.results[index + 1 :]
        yield replace(program, results=results).pruned()


def with_later_start(program, interpret):
    """Each value in turn as an argument, which holds what the reference makes of it."""
    for value in reversed(program.values):
        others = tuple(s for s in program.statements if s.names != (value.name,))
        hides_sizes = value.layout and any(size.is_open for size in value.shape)
        if hides_sizes or value in program.results or others == program.statements:
            continue
        if arrays := interpret(replace(program, results=(value,)).pruned()):
            arguments = (*program.arguments, Argument(value.name, value.type, arrays))
            yield replace(program, arguments=arguments, statements=others).pruned()


def without_dead_scalars(text):
    lines = text.split("\n")
    for line in reversed(lines):
        name = re.match(r"  (%s\d+) = ", line)
        if name and sum(name[1] in names_in(other) for other in lines) == 1:
            lines.remove(line)
    return "\n".join(lines)


def with_shorter_bodies(program):
    """Each op in a body in turn replaced by an operand."""
    for index, statement in enumerate(program.statements):
        for op in reversed(list(SKIPPABLE.finditer(statement.text))):
            for operand in op["operands"].split(", "):
                text = re.sub(rf"{op['name']}\b", operand, statement.text.replace(op[0], ""))
                statements = list(program.statements)
                statements[index] = replace(statement, text=without_dead_scalars(text))
                yield replace(program, statements=tuple(statements)).pruned()


def with_plainer_options(program, device):
    options = program.options_for(device)
    for name, default in vars(Options()).items():
        if getattr(options, name) != default:
            plainer = replace(options, **{name: default})
            yield replace(program, options={device.partition(":")[0]: plainer})


def shrink(program, device, still_fails, interpret):
    def candidates():
        yield from with_fewer_results(program)
        yield from with_later_start(program, interpret)
        yield from with_plainer_options(program, device)
        yield from with_shorter_bodies(program)

    while smaller := next(filter(still_fails, candidates()), None):
        program = smaller
    return program
