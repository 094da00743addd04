"""A small transformer block with seeded weights, in float64."""
import math

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]
Tensors = dict[str, Floats]

TOKENS, WIDTH, HEADS, HIDDEN, WORDS = 64, 128, 4, 512, 256
LINEAR_LAYERS = {"qkv": (WIDTH, 3 * WIDTH), "mix": (WIDTH, WIDTH), "up": (WIDTH, HIDDEN),
                 "down": (HIDDEN, WIDTH), "logits": (WIDTH, WORDS)}


def make_weights(seed: int) -> Tensors:
    """With the input, as "x"."""
    random = np.random.RandomState(seed)  # its numbers are the same in every NumPy
    weights = {"x": random.normal(0, 1, (TOKENS, WIDTH))}
    for name, shape in LINEAR_LAYERS.items():
        weights[f"{name}.w"] = random.normal(0, shape[0] ** -0.5, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[1])
    for name in ("norm1", "norm2"):
        weights[f"{name}.gain"] = random.normal(1, 0.1, WIDTH)
        weights[f"{name}.bias"] = random.normal(0, 0.1, WIDTH)
    return weights


def attend(qkv: Floats) -> Floats:
    q, k, v = qkv.reshape(TOKENS, 3, HEADS, -1).transpose(1, 2, 0, 3)
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(WIDTH // HEADS)
    scores = np.where(np.tri(TOKENS, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(axis=2, keepdims=True))
    heads: Floats = shares / shares.sum(axis=2, keepdims=True) @ v
    return heads.transpose(1, 0, 2).reshape(TOKENS, WIDTH)


def forward(weights: Tensors) -> Tensors:
    """The result of each layer."""
    def linear(name: str, x: Floats) -> Floats:
        return x @ weights[f"{name}.w"] + weights[f"{name}.bias"]

    def norm(name: str, x: Floats) -> Floats:
        normal: Floats = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return normal * weights[f"{name}.gain"] + weights[f"{name}.bias"]

    out = {"norm1": norm("norm1", weights["x"])}
    out["qkv"] = linear("qkv", out["norm1"])
    out["attention"] = attend(out["qkv"])
    out["mix"] = weights["x"] + linear("mix", out["attention"])
    out["norm2"] = norm("norm2", out["mix"])
    hidden = linear("up", out["norm2"])
    out["up"] = hidden * (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
    out["down"] = out["mix"] + linear("down", out["up"])
    out["logits"] = linear("logits", out["down"])
    return out
