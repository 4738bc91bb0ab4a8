"""The parts of scripts/bench. Its rows are in works.py and figures.py."""
