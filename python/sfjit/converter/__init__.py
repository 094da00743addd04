"""From a design in floats to a pipeline of ints. docs/architecture.md has the stages."""
