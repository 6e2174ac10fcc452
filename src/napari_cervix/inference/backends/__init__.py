"""The runtimes that execute a network: ONNX Runtime on the CPU, and torch on a GPU."""
