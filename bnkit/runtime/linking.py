"""How numba compiles a kernel: each helper once, and all of them optimised together, once.

Left alone, it would compile a helper again for each kind of caller, turn it into machine code, and
optimise it again inside every caller. That is over half of the wait for a first large job.
"""

import gc
from typing import Any

from llvmlite.binding import Linkage, create_pass_builder, create_pipeline_tuning_options
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _NoMachineCode:
    """Stands in for the code generator, which would look for a helper's address."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, *_: Any) -> None:
        pass


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_Library):
    is_inlined = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if (
                self.is_inlined
                and not function.is_declaration
                and "noinline" not in function.attributes
            ):
                function.attributes.add("alwaysinline")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        self._ensure_finalized()
        return 0


class _KernelLibrary(_Library):
    vectorises = True
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        linked = self._linking_libraries
        for library in linked:  # it grows, with callers before those that they call
            if isinstance(library, _HelperLibrary):
                linked += library._linking_libraries
        self._linking_libraries = list(dict.fromkeys(reversed(linked)))[::-1]
        super().finalize()

    def _optimize_final_module(self) -> None:
        # Private helpers lose the arguments that they do not read, and go once they are inlined.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and not function.is_declaration:
                function.linkage = Linkage.internal
        for level in (
            0,
            2,
        ):  # the first inlines, so that reference counts can cancel before the second
            tuning = create_pipeline_tuning_options(speed_level=level)
            tuning.loop_vectorization = tuning.loop_unrolling = self.vectorises
            tuning.loop_interleaving = tuning.slp_vectorization = False
            builder = create_pass_builder(self._codegen._tm, tuning)
            passes = builder.getModulePassManager()
            passes.add_sroa_pass()
            passes.add_instruction_combine_pass()
            passes.add_simplify_cfg_pass()
            passes.add_refprune_pass()
            passes.run(self._final_module, builder)


class _Compiler(Compiler):
    def _compile_into(self, library: _Library, function: Any) -> Any:
        # What a function calls is compiled once for each set of its flags, so they are made alike.
        flags = self.state.flags = self.state.flags.copy()
        flags.nrt, flags.forceinline, self.state.library = True, False, library
        return super().compile_extra(function)


class HelperCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = _NoMachineCode(self.state.targetctx.codegen())
        library = _HelperLibrary(codegen, function.__qualname__)
        library.is_inlined = self.state.flags.forceinline
        return self._compile_into(library, function)


class VectorCompiler(_Compiler):
    vectorises = True

    def compile_extra(self, function: Any) -> Any:
        library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        library.vectorises = self.vectorises
        library.enable_object_caching()
        # Full collections would go through millions of numba's objects, again and again.
        thresholds = gc.get_threshold()
        gc.set_threshold(50_000, 3, 10**6)
        try:
            return self._compile_into(library, function)
        finally:
            gc.set_threshold(*thresholds)


class ScalarCompiler(VectorCompiler):
    vectorises = False
