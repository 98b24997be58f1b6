"""Times every feature through each interface. Run `python -m benchmarks.speed`."""
