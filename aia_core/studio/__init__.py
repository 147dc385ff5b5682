"""The studio models: downloaded weights, run by ONNX Runtime, which is imported only when one of them is asked for."""
