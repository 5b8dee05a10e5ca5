"""Runs a policy bundle on ONNX Runtime."""
