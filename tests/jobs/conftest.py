"""Workers and child processes must be able to import the toy job by name."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
