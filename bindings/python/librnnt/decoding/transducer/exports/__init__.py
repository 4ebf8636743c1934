"""Finds a transducer's weights in ONNX graphs, by their wiring and not by their names. Needs onnx."""
