// The parts of `sfjit._core`, each in a file of its name. _core.pyi has their signatures.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

void add_results(py::module_& core);
void add_builder(py::module_& core);
void add_buffers(py::module_& core);
void add_twins(py::module_& core);
void add_kernels(py::module_& core);
void add_guards(py::module_& core);
void add_call_log(py::module_& core);
void add_launches(py::module_& core);
void add_pipelines(py::module_& core);

}  // namespace sfjit::python
