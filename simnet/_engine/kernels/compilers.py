"""Numba's compiler, made to do less for a helper and to show that it is at work on a kernel.

Numba optimises every function and makes machine code for it, and does both again in each caller.
Nothing calls a helper's own machine code, and making it would double the time to compile.
"""

from __future__ import annotations

import gc
from typing import Any

from numba.core import codegen, compiler

from simnet._runtime.progress import ticking

_QUIET_SECONDS = 0.3


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Hands its callers the code as it was written, and keeps none for itself."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        # Numba keeps this first copy, and links it into every caller.
        self._finalized = True
        self._get_module_for_linking()
        self._finalized = False
        # LLVM drops an internal function that nothing calls.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "internal"
        super()._optimize_final_module()


class HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's own compiler, with the library above."""

    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *others)


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's own compiler, with a line on the screen while it runs."""

    def compile_extra(self, function: Any) -> Any:
        # Compiling makes so many objects that the collector would search them again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            with ticking("Compiling a fast loop, once for this install", _QUIET_SECONDS):
                return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
