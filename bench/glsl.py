"""Runs a GLSL kernel through Smalti's runtime, as a plan with ready-made SPIR-V."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import smalti

SHADERS = Path(__file__).parent / "shaders"


def compile_shader(name: str, defines: Mapping[str, object]) -> bytes:
    with tempfile.NamedTemporaryFile() as output:
        flags = [f"-D{macro}={value}" for macro, value in defines.items()]
        command = ["glslang", "--quiet", "--target-env", "vulkan1.3", *flags, "-o", output.name]
        subprocess.run([*command, SHADERS / name], check=True)
        return output.read()


def load(
    name: str,
    defines: Mapping[str, object],
    buffers: Sequence[str],
    workgroups: int,
    subgroup_size: int = 0,
) -> smalti.Function:
    """`buffers` are the memref types of the inputs and then of the result."""
    words = compile_shader(name, defines)
    *inputs, result = buffers
    names = [f"%{index}" for index in range(len(inputs))]
    arguments = ", ".join(f"{name}: {type_}" for name, type_ in zip(names, inputs, strict=True))
    signature = f"({', '.join(inputs)}) -> ({result})"
    source = f"""
        plan.kernel @glsl : {signature} {{
          plan.variant tasks affine_map<() -> ({workgroups})>
              attributes {{subgroup_size = {subgroup_size}}} {{
            plan.spirv "main" dense<"0x{words.hex()}"> : vector<{len(words) // 4}xi32>
          }}
        }}
        func.func @main({arguments}) -> {result} {{
          %result = memref.alloc() : {result}
          plan.dispatch @glsl ({", ".join(names)}) -> (%result) : {signature}
          return %result : {result}
        }}"""
    return smalti.compile(source, "vulkan").main
