"""The machine instructions that each lane operation takes, on processors that need not be here.

A count is no timing, but it shows where LLVM falls back to one lane at a time.
"""

import argparse
import re
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from benchmarks import harness
from simnet._engine.kernels import lanes

PROCESSORS = {
    "Apple M1": ("arm64-apple-darwin", "apple-m1"),
    "AVX2": ("x86_64-unknown-linux-gnu", "haswell"),
    "AVX-512": ("x86_64-unknown-linux-gnu", "znver4"),
}
Lanes = lanes._Lanes
FLOATS = (types.float32, types.float64)
# Each operation, the element types that kernels use it on, and its arguments for one of them.
OPERATIONS: dict[str, tuple[tuple[Any, ...], Callable[[Any], tuple[Any, ...]]]] = {
    "add_where": ((types.uint8, *FLOATS), lambda kind: (Lanes(kind), types.uint64, kind)),
    "add_scaled": (FLOATS, lambda kind: (Lanes(kind), kind, Lanes(kind))),
    "at_least": ((types.uint16, types.int64, *FLOATS), lambda kind: (Lanes(kind), kind)),
    "larger": ((types.uint16, *FLOATS), lambda kind: (Lanes(kind), Lanes(kind))),
    "nonzero": (FLOATS, lambda kind: (Lanes(kind),)),
    "times": ((types.uint16,), lambda kind: (Lanes(types.uint8), Lanes(kind))),
    "widen": ((types.uint8,), lambda kind: (Lanes(kind),)),
    "pop_lowest": ((types.uint64,), lambda kind: (kind,)),
    "count_bits": ((types.uint64,), lambda kind: (kind,)),
}


def _function_of(name: str, argument_types: tuple[Any, ...]) -> ir.Module:
    """A function that loads the operation's arguments, applies it, and stores the result."""
    context = cpu_target.target_context
    signature, build = getattr(lanes, name)._defn(None, *argument_types)
    kinds = [context.get_value_type(kind) for kind in (signature.return_type, *signature.args)]
    module = ir.Module()
    pointers = ir.FunctionType(ir.VoidType(), [kind.as_pointer() for kind in kinds])
    function = ir.Function(module, pointers, "operation")
    function.attributes.add("nounwind")
    builder = ir.IRBuilder(function.append_basic_block())
    out, *sources = function.args
    arguments = [builder.load(source, align=1) for source in sources]
    builder.store(build(context, builder, signature, arguments), out, align=1)
    builder.ret_void()
    return module


def assembly(name: str, argument_types: tuple[Any, ...], triple: str, cpu: str, arm: bool) -> str:
    """The optimised code of an operation, in its form for ARM or its generic one."""
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=cpu, opt=3)
    with patch.object(lanes, "_IS_ARM", arm):
        module = llvm.parse_assembly(str(_function_of(name, argument_types)))
    module.triple = triple
    module.data_layout = str(machine.target_data)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    return str(machine.emit_assembly(module))


def _count(code: str) -> int:
    return len(re.findall(r"^\t[a-z]", code, re.MULTILINE))


def run(options: argparse.Namespace) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    harness.print_header("Operation", "Of", "Apple M1, generic form", *PROCESSORS)
    for name, (kinds, arguments_for) in OPERATIONS.items():
        for kind in kinds:
            arguments = arguments_for(kind)
            codes = [assembly(name, arguments, *PROCESSORS["Apple M1"], arm=False)]
            for triple, cpu in PROCESSORS.values():
                codes.append(assembly(name, arguments, triple, cpu, arm=triple.startswith("arm")))
            harness.print_row([name, kind, *map(_count, codes)])
