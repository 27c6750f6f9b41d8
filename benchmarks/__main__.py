"""`python -m benchmarks [NAME...]`: every figure in docs/performance.md, beside its target."""

import importlib
import sys
import traceback

from benchmarks.harness import MissingError

NAMES = (
    "scale",
    "neighbours",
    "accuracy",
    "future",
    "serving",
    "interactions",
    "storefront",
    "engagement",
    "dashboard",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is called {unknown.pop()}. There are: {', '.join(NAMES)}.")
failed = []
for name in sys.argv[1:] or NAMES:
    try:
        importlib.import_module(f"benchmarks.{name}").main()
    except MissingError as error:
        print(f"\nSkipped the rest of `{name}`: {error}")
    except Exception:  # an hour's run should not be lost to one part
        traceback.print_exc()
        failed.append(name)
sys.exit(f"These parts failed: {', '.join(failed)}" if failed else 0)
