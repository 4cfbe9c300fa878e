"""How numba compiles a kernel's helpers: to code that is only ever linked into a kernel.

Left alone, it would optimise each helper and turn it into machine code, and do both again in every
caller. That is half of the time of a first large query.
"""

import gc
from typing import Any

from llvmlite.binding import Linkage, create_pass_builder, create_pipeline_tuning_options
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _NoMachineCode:
    """Stands in for the code generator, which would look for the helper's address."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, *_: Any) -> None:
        pass


class _HelperLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        self._ensure_finalized()
        return 0


class HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = _NoMachineCode(self.state.targetctx.codegen())
        self.state.library = _HelperLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)


class _KernelLibrary(JITCodeLibrary):
    vectorises = True

    def _optimize_final_module(self) -> None:
        # Private helpers lose the arguments that they do not read, and go once they are inlined.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and not function.is_declaration:
                function.linkage = Linkage.internal
        tuning = create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.loop_unrolling = self.vectorises
        tuning.loop_interleaving = tuning.slp_vectorization = False
        builder = create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class VectorCompiler(Compiler):
    vectorises = True

    def compile_extra(self, function: Any) -> Any:
        library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        library.vectorises, self.state.library = self.vectorises, library
        library.enable_object_caching()
        # Compiling makes millions of objects and frees few, so collections would only look at them.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class ScalarCompiler(VectorCompiler):
    vectorises = False
