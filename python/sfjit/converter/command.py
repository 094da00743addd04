"""`sfjit-convert`: `sf.from_onnx` from a shell."""
from __future__ import annotations

import argparse
import os
import signal
import sys
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import SFError, SFLaunchError
from .graph import Array
from .networks import convert_model, fits, fix_inputs
from .onnx_front.model import Model

FAILED, INTERRUPTED = 1, 130


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog="sfjit-convert", description="Converts a trained network to a pipeline of ints, and "
        "prints the report on each of its nodes.")
    made.add_argument("model", metavar="MODEL.onnx")
    made.add_argument("--samples", required=True, action="append", metavar="[INPUT=]X.npy",
                      help="calls along the first axis, in order; one for each input, or an .npz")
    made.add_argument("-o", "--output", metavar="NET.sfp", help="where to save the pipeline")
    made.add_argument("--snr-db", "--snr", type=float, default=60, metavar="DB",
                      help="what each output must reach on the samples (default: 60)")
    made.add_argument("--state", action="append", default=[], metavar="INPUT=OUTPUT",
                      help="feed an output back from call to call")
    made.add_argument("--constant", action="append", default=[], metavar="INPUT=NUMBER",
                      help="the value of an input that never changes")
    made.add_argument("--range", action="append", default=[], metavar="INPUT=LOW:HIGH",
                      help="how large an input can be (default: twice the samples' peak)")
    return made


def pairs(option: str, words: Sequence[str]) -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise SFLaunchError(f"{option} takes an input's name, '=' and a value, not {word!r}")
    return dict(word.split("=", 1) for word in words)


def number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise SFLaunchError(f"--constant takes a number, not {word!r}") from None


def arrays_in(path: str) -> Any:
    try:
        loaded = np.load(path, mmap_mode="r")
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise SFLaunchError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise SFLaunchError(f"{path}: the file is cut short, or is no .npy or .npz of plain "
                            "numbers") from None


def read_samples(words: Sequence[str], model: Model, names: Sequence[str]) -> list[Any]:
    arrays: dict[str, Array] = {}
    for word in words:
        name, _, path = word.partition("=")
        if name in names and path:
            loaded = arrays_in(path)
        else:
            name, loaded = next((each for each in names if each not in arrays), ""), arrays_in(word)
        if isinstance(loaded, dict) and len(loaded) == 1 and not set(loaded) & set(names):
            loaded, = loaded.values()
        arrays |= loaded if isinstance(loaded, dict) else {name: loaded}
    if set(arrays) != set(names):
        raise SFLaunchError(f"the model takes {', '.join(map(repr, names))}, and --samples gives "
                            f"{', '.join(repr(each) if each else 'one more' for each in arrays)}. "
                            "--state names any input that an output feeds, and --constant gives "
                            "any that never changes")
    counts = {each.shape[:1] for each in arrays.values()}
    if len(counts) != 1 or () in counts:
        raise SFLaunchError("each input's samples have the same calls along their first axis, and "
                            f"these have the shapes {[each.shape for each in arrays.values()]}")

    def calls(name: str) -> Array:
        """Samples that are stacked along the batch axis are each a batch of one."""
        array, declared = arrays[name], model.inputs[name]
        is_stacked = not fits(array.shape[1:], declared) and fits((1, *array.shape[1:]), declared)
        return array[:, None] if is_stacked else array

    return list(zip(*map(calls, names)))


def convert(options: argparse.Namespace) -> None:
    if options.output and os.path.exists(options.output):
        for given in [options.model, *(each.rpartition("=")[2] for each in options.samples)]:
            if os.path.exists(given) and os.path.samefile(given, options.output):
                raise SFLaunchError(f"-o would overwrite {given}; give the pipeline its own file")
    model, state = Model(options.model), pairs("--state", options.state)
    fix_inputs(model, {name: number(word)
                       for name, word in pairs("--constant", options.constant).items()})
    ranges = {name: ends.split(":") for name, ends in pairs("--range", options.range).items()}
    samples = read_samples(options.samples, model,
                           [name for name in model.inputs if name not in state])
    network = convert_model(model, samples, options.snr_db, state, ranges or None)
    if options.output:
        network.pipeline.save(options.output)
    sys.stdout.buffer.write(f"{network.report()}\n".encode())


def main(words: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as for any command, when its reader has left
    try:
        convert(parser().parse_args(words))
    except SFError as error:
        # A wrong argument is placed at the line that passed it, which here is no help.
        place = f"{error.file}:{error.line}: " if isinstance(error, SFLaunchError) else ""
        print(f"sfjit-convert: {str(error).removeprefix(place)}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
