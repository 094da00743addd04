"""Recursive filters in the forms in which people write them, and their float64 counterparts."""
import numpy as np
import sfjit as sf

# Sections of b0, b1, b2, a1 and a2. The band-passes are elliptic, of order 8, at 16 kHz.
BIQUAD = [[0.0461318, 0.0922636, 0.0461318, -1.7073, 0.891827]]
VOICE_BAND = [[0.0379402979, 0.0699635965, 0.0379402979, -0.8728153827, 0.4010797931],
              [1, 1.2769444199, 1, -0.3719314042, 0.7641884940],
              [1, -1.9996492762, 1, -1.7774784501, 0.8108628627],
              [1, -1.9980932821, 1, -1.9560755869, 0.9690921195]]
NARROW_BAND = [[0.0010338515, -0.0014990543, 0.0010338515, -1.7713107264, 0.9652778085],
               [1, -1.9435904829, 1, -1.8021530968, 0.9677724425],
               [1, -1.6976803928, 1, -1.7690718666, 0.9862694775],
               [1, -1.8914559013, 1, -1.8375893568, 0.9884496024]]
GUARD = 12


def in_float64(sections, signal):
    """What each section gives."""
    outputs = []
    for b0, b1, b2, a1, a2 in sections:
        s1 = s2 = 0
        outputs.append([])
        for x in signal:
            y = b0 * x + s1
            s1, s2 = b1 * x - a1 * y + s2, b2 * x - a2 * y
            outputs[-1].append(y)
        signal = outputs[-1]
    return np.array(outputs)


def peak_gains(sections, shift):
    """Of each section's output, with the coefficients rounded."""
    rounded = np.round(np.array(sections) * 2**shift) / 2**shift
    return abs(in_float64(rounded, [1] + [0] * 6000)).sum(axis=1)


def direct(coefficients, shift, x, state):
    """Direct form I, which rounds down."""
    (b0, b1, b2, a1, a2), (x1, x2, y1, y2) = coefficients, state
    y = (b0 * x + b1 * x1 + b2 * x2 - a1 * y1 - a2 * y2) >> shift
    return y, (x, x1, y, y1)


def shaped(coefficients, shift, x, state):
    """The same, which feeds its rounding error back."""
    (b0, b1, b2, a1, a2), (x1, x2, y1, y2, rest) = coefficients, state
    wide = b0 * x + b1 * x1 + b2 * x2 + -a1 * y1 + -a2 * y2 + rest
    return wide >> shift, (x, x1, wide >> shift, y1, wide & (2**shift - 1))


def transposed(coefficients, shift, x, state):
    """Transposed direct form II, which rounds to nearest."""
    (b0, b1, b2, a1, a2), (s1, s2) = coefficients, state
    y = (b0 * x + s1 + 2**(shift - 1)) >> shift
    return y, (b1 * x - a1 * y + s2, b2 * x - a2 * y)


def narrow(coefficients, shift, x, state):
    """Direct form I with a state of 16 bits."""
    (b0, b1, b2, a1, a2), (x1, x2, y1, y2) = coefficients, state
    y = sf.to_code(sf.narrow(b0 * x + b1 * x1 + b2 * x2 - a1 * y1 - a2 * y2, shift))
    return y, (x, x1, y, y1)


STATES = {direct: 4, shaped: 5, transposed: 2, narrow: 4}


def cascade(form, sections, shift):
    """A kernel, with a program for each channel."""
    guard, size = 0 if form is narrow else GUARD, STATES[form]
    coefficients = sf.fixed(sections, shift)

    @sf.jit
    def filtered(x, state, out, frames):
        channel, channels = sf.program_id(0), sf.num_programs(0)

        def step(t, past):
            signal, kept = sf.to_code(x[t * channels + channel]) << guard, ()
            for k, own in enumerate(coefficients):
                signal, new = form(own, shift, signal, past[k * size:(k + 1) * size])
                kept += new
            out[t * channels + channel] = sf.narrow(signal, guard)
            return kept

        own = state + channel * size * len(sections)
        first = [own[k] for k in range(size * len(sections))]
        for k, value in enumerate(sf.fori_loop(0, frames, step, first)):
            own[k] = value

    return filtered


def streaming(form, sections, shift, frames=64, channels=1, steps=1):
    """A pipeline, with the sections shared out over its steps."""
    def chain(x):
        for part in np.split(np.array(sections), steps):
            out = sf.alloc(x.shape)
            state = sf.state(channels * STATES[form] * len(part),
                             sf.int16 if form is narrow else sf.int64)
            cascade(form, part, shift)[channels](x, state, out, frames)
            x = out
        return x

    return sf.record(chain, sf.alloc((frames, channels)))
