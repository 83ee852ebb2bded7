#!/bin/sh
# Succeeds if node $1, whose job exited with status $2, left some primes.
[ "$2" = 0 ] && [ -s "results/$1.txt" ]
