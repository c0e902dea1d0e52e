"""The files in frozen/supplied/, which decode only with their labels or their prior.

`python tests/supplied_specimens.py` freezes those that have no file yet, and never replaces one.
"""

from pathlib import Path

import numpy as np

import rcode

FOLDER = Path(__file__).with_name("frozen") / "supplied"
STEPS = np.arange(300)
SYMBOLS = STEPS * STEPS // 7 % 11 % 5
COUNTS = SYMBOLS + STEPS % 3 * 6
LABELS = STEPS % 3 - (STEPS > 280) * 2**40

# The values, and the options of `compress` or else the samples and the options of `train`.
CASES = {
    "labels-bits": (SYMBOLS > 2, None, {"family": "bernoulli"}),
    "labels-counts": (COUNTS, None, {"family": "poisson", "discount": 0.99}),
    "prior-symbols": (SYMBOLS[:50], SYMBOLS, {}),
    "prior-widened": (COUNTS[:50], SYMBOLS, {}),
    "prior-markov": (SYMBOLS[9:59], SYMBOLS, {"order": 2, "predictor": "snml"}),
    "prior-counts": (COUNTS[:50], COUNTS[:90], {"family": "poisson", "order": 1}),
}


def frozen(name):
    """A file, what `decompress` needs besides, and the values."""
    values, samples, _ = CASES[name]
    options = {"context": LABELS}
    if samples is not None:
        options = {"prior": rcode.Prior.from_bytes((FOLDER / f"{name}.prior").read_bytes())}
    return (FOLDER / f"{name}.rcd").read_bytes(), options, values


def freeze():
    FOLDER.mkdir(exist_ok=True)
    for name, (values, samples, options) in CASES.items():
        if (path := FOLDER / f"{name}.rcd").exists():
            continue
        if samples is None:
            path.write_bytes(rcode.compress(values, context=LABELS, **options))
        else:
            prior = rcode.train(samples, **options)
            path.with_suffix(".prior").write_bytes(prior.to_bytes())
            path.write_bytes(rcode.compress(values, prior=prior))


if __name__ == "__main__":
    freeze()
