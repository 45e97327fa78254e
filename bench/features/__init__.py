"""The parts of `bench.everything`."""
