"""`sf.from_onnx`: fits the user's samples and states to a model. docs/onnx.md is the guide."""
from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._arrays import as_array
from .._places import refuse_at_users_line as refuse
from .converted import Converted
from .graph import Refusal, Shape
from .onnx_front.model import Declared, Model
from .onnx_front.tracing import check_operators, trace
from .samples import Samples


def shape_text(declared: Declared) -> str:
    sizes = [str(each or "?") for each in declared.shape or ()]
    return f"({', '.join(sizes)}{',' * (len(sizes) == 1)})"


def fits(shape: Shape, declared: Declared) -> bool:
    return declared.shape is None or len(shape) == len(declared.shape) and all(
        isinstance(wanted, str) or wanted == size for size, wanted in zip(shape, declared.shape))


def fix_inputs(model: Model, constants: Any) -> None:
    """They become constants of the model, and so may decide its branches and its shapes."""
    if not isinstance(constants, Mapping):
        refuse("constants maps each input that never changes to its value, as in {'sr': 16000}")
    for name, value in constants.items():
        if name not in model.inputs:
            refuse(f"there is a constant for {name!r}, and the model's inputs are "
                   f"{', '.join(map(repr, model.inputs))}")
        declared, given = model.inputs.pop(name), as_array(value)
        if given.dtype.kind not in "biuf" or not np.isfinite(given).all() or not (
                declared.dtype.kind == "f" or np.array_equal(given.astype(declared.dtype), given)):
            refuse(f"the constant {name!r} is {value!r}, and the model takes {declared.dtype}")
        if given.ndim == 0:
            given = given.reshape([1] * len(declared.shape or ()))
        if not fits(given.shape, declared):
            refuse(f"the constant {name!r} has the shape {np.shape(value)}, and the model takes "
                   f"{shape_text(declared)}")
        model.body.constants[name] = given.astype(declared.dtype)


def checked_state(model: Model, state: Any) -> dict[str, str]:
    if not isinstance(state, Mapping):
        refuse("state maps each input that is fed back to its output, as in {'h': 'h_out'}")
    for name, source in state.items():
        for what, own, names in ("input", name, model.inputs), ("output", source,
                                                                model.body.outputs):
            if own not in list(names):
                refuse(f"state names the {what} {own!r}, and the model's {what}s are "
                       f"{', '.join(map(repr, names))}")
    return dict(state)


def input_shapes(model: Model, names: list[str], samples: Samples) -> dict[str, Shape]:
    if len(samples.shapes) != len(names):
        refuse(f"each sample has {len(samples.shapes)} array{'s' * (len(samples.shapes) != 1)}, "
               f"and the model takes {', '.join(map(repr, names)) or 'none'}. A call of several is "
               "a tuple, `state` names any input that an output feeds, and `constants` gives any "
               "that never changes")
    for name, shape, is_complex in zip(names, samples.shapes, samples.is_complex):
        declared = model.inputs[name]
        if is_complex:
            refuse(f"the samples of {name!r} are complex, and the model takes reals")
        if not fits(shape, declared):
            hint = (". Each sample is one whole call, so give it its batch axis, as in "
                    "samples[:, None]") * fits((1, *shape), declared)
            refuse(f"the samples of {name!r} have the shape {shape}, and the model takes "
                   f"{shape_text(declared)}{hint}")
    return dict(zip(names, samples.shapes))


def state_shape(model: Model, name: str, inputs: dict[str, Shape]) -> Shape:
    """A dynamic size is that of an input's axis of the same name, or else is a batch of 1."""
    if (declared := model.inputs[name].shape) is None:
        raise model.error(f"it gives no shape for the state {name!r}")
    sizes = {wanted: size for each, shape in inputs.items()
             for wanted, size in zip(model.inputs[each].shape or (), shape) if wanted}
    return tuple(sizes.get(each, 1) if isinstance(each, str) else each for each in declared)


def convert_model(model: Model, samples: Iterable[Any], snr_db: float, state: Any,
                  ranges: Any) -> Converted:
    check_operators(model, model.body)
    fed = checked_state(model, {} if state is None else state)
    names = [name for name in model.inputs if name not in fed]
    calls = Samples(samples, names=names)
    inputs = input_shapes(model, names, calls)
    try:
        graph = trace(model, inputs, {name: (source, state_shape(model, name, inputs))
                                      for name, source in fed.items()})
    except Refusal as refusal:
        raise model.error(f"an input: {refusal}") from None
    return Converted(graph, calls, snr_db, ranges)


def from_onnx(model: str | os.PathLike[str] | Any, samples: Iterable[Any], snr_db: float = 60, *,
              state: Mapping[str, str] | None = None, ranges: Any = None,
              constants: Mapping[str, Any] | None = None) -> Converted:
    """Makes a pipeline of ints from a trained network, which meets an SNR on the samples.

    `model` is the path of an ONNX file, or an `onnx.ModelProto`. `samples` is a sequence of calls
    in order, each an array, or a tuple or a dict of them. `state`, as in {"h": "h_out"}, feeds an
    output back into an input from call to call, starting from zeros. `constants`, as in
    {"sr": 16000}, gives inputs that never change.
    """
    fix_inputs(opened := Model(model), {} if constants is None else constants)
    return convert_model(opened, samples, snr_db, state, ranges)
