#!/bin/sh
# Counts the primes in the files given, and finds the widest gap between neighbours.
sort -n "$@" | awk '
    NR > 1 && $1 - last > gap { gap = $1 - last; after = last }
    { last = $1 }
    END { print NR " primes; the widest gap is " gap ", after " after }'
