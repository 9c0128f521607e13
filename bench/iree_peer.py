"""IREE as a peer: data tiling on, for the host's CPU, with the weights packed at load."""

from functools import cache
from importlib.util import find_spec
from typing import Any

from harness import Array, Timer, host_timer
from products import Product

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-llvmcpu-enable-ukernels=all",
    "--iree-opt-data-tiling",
]


def is_installed() -> bool:
    return bool(find_spec("iree"))


def compile_product(product: Product) -> bytes:
    from iree import compiler

    a, b, c = product.types("tensor")
    op = "mmt4d" if product.form == "mmt4d" else "batch_matmul" if product.batch > 1 else "matmul"
    source = f"""
        util.global private @w = #flow.parameter.named<"model"::"w"> : {b}
        func.func @main(%a: {a}) -> {c} {{
          %b = util.global.load @w : {b}
          %zero = arith.constant {"0" if product.sum == "i32" else "0.0"} : {product.sum}
          %empty = tensor.empty() : {c}
          %zeros = linalg.fill ins(%zero : {product.sum}) outs(%empty : {c}) -> {c}
          %c = linalg.{op} ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
          return %c : {c}
        }}"""
    return bytes(compiler.compile_str(source, extra_args=FLAGS))


@cache
def _open(threads: int) -> Any:
    from iree import runtime

    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    return runtime.get_device("local-sync" if threads == 1 else "local-task")


def time_product(product: Product, result: Array, threads: int) -> Timer | None:
    from iree import runtime

    if product.element not in ("f32", "i8"):
        return None
    device, instance = _open(threads), runtime.VmInstance()
    lhs, rhs = product.arguments
    weights = runtime.ParameterIndex()
    weights.add_buffer("w", rhs)
    module = runtime.VmModule.copy_buffer(instance, compile_product(product))
    provider = runtime.create_io_parameters_module(instance, weights.create_provider("model"))
    modules = [provider, runtime.create_hal_module(instance, device), module]
    context, main = runtime.VmContext(instance, modules), module.lookup_function("main")
    arguments = runtime.VmVariantList(1)
    arguments.push_ref(runtime.asdevicearray(device, lhs)._buffer_view)

    def call() -> Any:
        results = runtime.VmVariantList(1)
        context.invoke(main, arguments, results)
        return results

    view = call().get_as_object(0, runtime.HalBufferView)
    result.ravel()[:] = runtime.DeviceArray(device, view).to_host().ravel()

    def run(repeats: int, _alive: object = weights) -> None:
        for _ in range(repeats):
            call()

    return host_timer(run)
