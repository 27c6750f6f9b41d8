"""`python -m benchmarks [NAME...]`: every figure in docs/performance.md, beside its target."""

import importlib
import sys

from benchmarks.harness import MissingError

NAMES = (
    "neighbours",
    "accuracy",
    "future",
    "serving",
    "interactions",
    "storefront",
    "engagement",
    "dashboard",
    "scale",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is called {unknown.pop()}. There are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    try:
        importlib.import_module(f"benchmarks.{name}").main()
    except MissingError as error:
        print(f"\nSkipped the rest of `{name}`: {error}")
