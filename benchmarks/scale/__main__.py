import sys

from benchmarks.scale import SIZES, main

main(tuple(sys.argv[1:] or SIZES))
