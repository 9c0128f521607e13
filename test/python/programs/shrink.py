"""Cuts a failing program down to what makes it fail."""

from dataclasses import replace

from .program import Argument, Options, Program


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


def with_plainer_options(program, device):
    options = program.options_for(device)
    for name, default in vars(Options()).items():
        if getattr(options, name) != default:
            plainer = replace(options, **{name: default})
            yield replace(program, options={device.partition(":")[0]: plainer})


def shrink(program: Program, device, still_fails, interpret):
    def candidates():
        yield from with_fewer_results(program)
        yield from with_later_start(program, interpret)
        yield from with_plainer_options(program, device)

    while smaller := next(filter(still_fails, candidates()), None):
        program = smaller
    return program
