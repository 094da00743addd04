"""From an ONNX model to a graph. Only `model.py` needs the `onnx` package."""
