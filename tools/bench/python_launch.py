#!/usr/bin/python3
"""Times a warm launch from Python against np.add on the same 1,024 values, in alternating turns,
and what a step adds to a pipeline against that launch.

usage: PYTHONPATH=build/python tools/bench/python_launch.py
"""
import timeit

import numpy as np
import sfjit as sf

SIZE, CALLS, ROUNDS, STEPS = 1024, 20_000, 40, 32


@sf.jit
def axpy(a: sf.Value, x: sf.Pointer, y: sf.Pointer, n: sf.Value, BLOCK: sf.constexpr) -> None:
    i = sf.program_id(0) * BLOCK + sf.arange(0, BLOCK)
    with sf.predicate(i < n):
        y[i] = sf.fma(a, x[i], y[i])


def pipeline_of(steps: int, size: int) -> sf.Pipeline:
    def chain(x: sf.Buffer) -> sf.Buffer:
        y = sf.alloc(size)
        for _ in range(steps):
            axpy[sf.cdiv(size, 256)](0.5, x, y, size, BLOCK=min(size, 256))
        return y

    return sf.record(chain, sf.alloc(size))


def main() -> None:
    codes = np.zeros(SIZE, np.int16)
    names = {**globals(), "codes": codes, "x": sf.wrap(codes.copy()), "y": sf.wrap(codes),
             "tuned": sf.autotune([{"BLOCK": 256}, {"BLOCK": 1024}], ["n"])(axpy)}
    baselines = ["np.add(codes, codes)", "np.add(codes, codes, codes)"]
    launches = ["axpy[(4,)](0.5, x, y, SIZE, BLOCK=256)",
                "axpy[(sf.cdiv(SIZE, 256),)](0.5, x, y, SIZE, BLOCK=256)",
                "axpy[4](a=0.5, x=x, y=y, n=SIZE, BLOCK=256)",
                "axpy[lambda c: sf.cdiv(c['n'], c['BLOCK'])](0.5, x, y, SIZE, BLOCK=256)",
                "tuned[lambda c: sf.cdiv(c['n'], c['BLOCK'])](0.5, x, y, SIZE)"]
    timers = {call: timeit.Timer(call, globals=names) for call in baselines + launches}
    for size in 16, SIZE:
        for steps in 1, 1 + STEPS:
            own = {"pipeline": pipeline_of(steps, size), "x": sf.alloc(size)}
            timers[f"pipeline(x), {steps} of {size}"] = timeit.Timer("pipeline(x)", globals=own)
    rounds = [{call: timer.timeit(CALLS) / CALLS for call, timer in timers.items()}
              for _ in range(ROUNDS)]
    best = {call: min(times[call] for times in rounds) for call in timers}
    print(f"NumPy {np.__version__}; each time, and its ratio to the first two")
    for call, time in best.items():
        ratios = "".join(f"{time / best[baseline]:6.1f}x" for baseline in baselines)
        print(f"{time * 1e9:6.0f} ns{ratios}  {call}")
    for size in 16, SIZE:
        short, long = (best[f"pipeline(x), {steps} of {size}"] for steps in (1, 1 + STEPS))
        step = (long - short) / STEPS
        print(f"A step of {size} values, with its work: {step * 1e9:.0f} ns, "
              f"{step / best[launches[0]]:.3f} times the first launch")


if __name__ == "__main__":
    main()
