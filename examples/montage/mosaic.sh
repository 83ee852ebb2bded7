#!/bin/sh
# The steps of a mosaic. Usage: mosaic.sh STEP [TILE]
set -eu

# A star cluster on a field of stars, from a fixed seed.
stars() {
	awk 'function random() { seed = seed * 16807 % 2147483647; return seed / 2147483647 }
	BEGIN {
		seed = 1
		printf "|%12s|%12s|%8s|\n", "ra", "dec", "mag"
		for (i = 0; i < 1500; i++) {
			radius = i < 500 ? 0.07 * random() * random() : 0.25 * sqrt(random())
			angle = 6.2832 * random()
			printf " %12.6f %12.6f %8.2f \n", 150 + radius * cos(angle), 2 + radius * sin(angle), 9 + 7 * sqrt(random())
		}
	}' > out/stars.tbl
}

# One exposure of a 4 x 4 grid, with a pointing, a rotation and a sky glow of its own.
observe() {
	header=out/raw/$1.hdr
	awk -v tile="$1" '
		$1 ~ /^NAXIS[12]/ { $3 = 240 }
		$1 ~ /^CRPIX/     { $3 = 120.5 }
		$1 == "CRVAL1"    { $3 += (tile % 4 - 1.5) * 0.08 }
		$1 == "CRVAL2"    { $3 += (int(tile / 4) - 1.5) * 0.08 }
		$1 == "CROTA2"    { $3 = tile * 7 % 11 - 5 }
		$1 == "END"       { print; next }
		{ printf "%-8s= %s\n", $1, $3 }' mosaic.hdr > "$header"
	glow=$((20 + $1 * 5 % 13))
	mMakeImg -n 0.5 -b "$glow" $((glow + 2)) $((glow + 3)) $((glow + 1)) \
		-t out/stars.tbl mag 3 eqj 2000 16 mag gaussian "$header" "out/raw/$1.fits"
	rm "$header"
}

project() {
	mProjectPP "out/raw/$1.fits" "out/projected/$1.fits" mosaic.hdr
}

# table FOLDER FILE describes the images in a folder. Montage would take them in the disk's order,
# and the last digits of a sum depend on the order of its terms.
table() {
	{
		printf '|%-12s|\n' fname
		for image in "$1"/*[0-9].fits; do printf ' %-12s \n' "${image##*/}"; done
	} > "$2.list"
	mImgtbl -t "$2.list" "$1" "$2"
	rm "$2.list"
}

# Works out each tile's sky glow from where it overlaps its neighbours.
model() {
	mkdir -p out/overlaps
	table out/projected out/images.tbl
	mOverlaps out/images.tbl out/overlaps/pairs.tbl
	mDiffExec -p out/projected out/overlaps/pairs.tbl mosaic.hdr out/overlaps
	mFitExec out/overlaps/pairs.tbl out/overlaps/planes.tbl out/overlaps
	mBgModel out/images.tbl out/overlaps/planes.tbl out/corrections.tbl
	rm -r out/overlaps
}

correct() {
	cd out/projected # the table has bare names
	mBackground -t "$1.fits" "../corrected/$1.fits" ../images.tbl ../corrections.tbl
}

add() {
	table out/corrected out/corrected.tbl
	mAdd -p out/corrected out/corrected.tbl mosaic.hdr out/mosaic.fits
	rm out/corrected.tbl
}

draw() {
	mViewer -ct 1 -gray out/mosaic.fits -1s max gaussian-log -out out/mosaic.png
}

# All of the steps, one after another and without Spillway.
serial() {
	mkdir -p out/raw out/projected out/corrected
	stars
	for tile in $(seq 0 15); do observe "$tile"; project "$tile"; done
	model
	for tile in $(seq 0 15); do (correct "$tile"); done
	add
	draw
}

"$@"
