#!/bin/sh
# Writes the primes from $1 to $2 to primes.txt.
awk -v from="$1" -v to="$2" 'BEGIN {
    for (n = from; n <= to; n++) {
        for (d = 2; d * d <= n && n % d; d++) ;
        if (d * d > n) print n
    }
}' > primes.txt
