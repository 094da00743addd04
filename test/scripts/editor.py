"""Stands in for $EDITOR in transcripts: it turns 0.5 into 0.25."""
import sys
from pathlib import Path

path = Path(sys.argv[1])
path.write_text(path.read_text().replace("0.5", "0.25"))
