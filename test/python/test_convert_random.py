"""Random designs: each meets its SNR or is refused with the cause, and its report is true."""
import warnings

import numpy as np
import pytest
import sfjit as sf
from designs import Design, snr_db

BATCHES, EACH = 6, 50
# Chance also makes the sign of a difference that is only a rounding, and the cosine of 1e15.
ILL_CONDITIONED = "another result than its trace", "not smooth enough", "peaks at", "infinity"


def converts(seed):
    design = Design(seed)
    try:
        fixed = sf.convert(design, design.samples, design.snr_db)
    except sf.SFAccuracyError as error:
        assert error.line and (error.best_snr_db < design.snr_db and "limits it" in str(error)
                               or "every choice of formats saturates" in str(error)), seed
        return False
    except sf.SFCompileError as error:
        assert any(cause in str(error) for cause in ILL_CONDITIONED), seed
        return False

    got, exact, report = [fixed(x) for x in design.samples], design.reference(), fixed.report()
    for at, reported in enumerate(report.outputs.values()):
        measured = snr_db([each[at] for each in got], [each[at] for each in exact])
        assert measured >= design.snr_db - 1e-6, seed
        assert min(reported, 200) == pytest.approx(min(measured, 200), abs=0.5), seed
    assert report.saturated == 0 and fixed.pipeline.check(design.samples[-1]) is None, seed
    assert "Step 1" in fixed.pipeline.explain()

    # Far beyond its range, it saturates.
    with sf.errstate(all="ignore"):
        for gain in 1e6, -1e6:
            events = fixed.pipeline.events(np.abs(design.samples[0]) * gain)
            assert not any(line.wraps for step in events.steps for line in step.lines), seed
    return True


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_designs(batch, monkeypatch):
    if batch == 0:  # so that small tensors have ragged tiles, and many programs
        for name in ("step.LANES", "formats.LONGEST_ROW", "ops.sums.WIDEST_TILE",
                     "ops.resampling.OUTPUTS", "ops.recursion.CHUNK"):
            monkeypatch.setattr(f"sfjit.converter.{name}", 48)
    with warnings.catch_warnings():
        warnings.simplefilter("error", sf.SFWarning)
        assert sum(map(converts, range(batch * EACH, (batch + 1) * EACH))) >= 0.85 * EACH
