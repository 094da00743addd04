"""The graph's ops, a module for each family. Each knows its float64 meaning, how errors flow back
through it, and its integer arithmetic."""
