"""A program for each seed."""

from . import elementwise, maps, movement, products, upstream
from .builder import Builder
from .program import Options, Program, names_in

# Each step with how often it is drawn.
STEPS = elementwise.STEPS | movement.STEPS | products.STEPS | maps.STEPS | upstream.STEPS
STEP_NAMES = {step.__name__.rstrip("_"): step for step in STEPS}
MOST_RESULTS = 4


def draw_cpu_options(b):
    masks = [
        ("avx512vnni", "avx512bf16", "avx512vbmi"),
        ("avx512",),
        ("avx512", "avxvnni"),
        ("avx", "fma", "f16c", "sse"),
    ]
    # A multiple of most ukernels' tiles, and small enough to cut a product into several tasks.
    tile = [b.pick(6, 12, 24, 48), b.pick(64, 128), b.pick(32, 64, 128)]
    return Options(
        without=b.pick(*masks) if b.chance(0.4) else (),
        config=f"tile = {tile}" * b.chance(0.15),
        threads=b.pick(1, 1, 3),
        binds=b.chance(0.7),
    )


def draw_vulkan_config(b):
    family = b.pick(
        "register-tile", "matrix-vector", "cooperative-matrix", "cooperative-matrix-direct"
    )
    if family == "register-tile" and b.chance(0.5):
        subtile = [b.pick(1, 2, 4), 4]
        tile = [size * b.pick(2, 4, 8) for size in subtile] + [b.pick(4, 8, 16)]
        return f'family = "{family}", tile = {tile}, subtile = {subtile}'
    splits = f", splits = {b.pick(1, 2, 4)}" * (family.startswith("coop") and b.chance(0.4))
    return f'family = "{family}"{splits}'


def draw_vulkan_options(b, source):
    masks = [
        "cooperative",
        "fragment-order",
        "storage8",
        "storage",
        "float16",
        "int8",
        "int16",
        "dot",
    ]
    # Elements of 64 bits need the device to have such types.
    masks += ["float64"] * ("f64" not in source)
    masks += ["int64"] * ("f64" not in source and "i64" not in source)
    without = tuple(mask for mask in masks if b.chance(0.4)) if b.chance(0.35) else ()
    return Options(without, draw_vulkan_config(b) if b.chance(0.3) else "", binds=b.chance(0.7))


def generate(seed, names=()):
    """Of all steps, or of those with `names`."""
    b = Builder(seed)
    steps = [STEP_NAMES[name] for name in names] or list(STEPS)
    count = b.pick(1, 2, 2, 2, 2, 3, 3, 3, 4)
    while count > 0 or not b.computed:
        b.random.choices(steps, [STEPS[step] for step in steps])[0](b)
        count -= 1
    used = set().union(*(names_in(statement.text) for statement in b.statements))
    results = [y for y in b.computed if y.name not in used][-MOST_RESULTS:]
    # A value that is returned as well as used cannot be fused away.
    results += [b.pick(*b.pool)] * (not results or b.chance(0.2))
    parts = b.arguments, b.statements, b.shuffled(results), b.computed
    program = Program(*map(tuple, parts)).pruned()
    program.options.update(cpu=draw_cpu_options(b), vulkan=draw_vulkan_options(b, program.source))
    return program
