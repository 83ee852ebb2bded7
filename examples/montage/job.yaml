# A mosaic of 16 generated exposures, made with Montage. See README.md.
name: montage

tasks:
  - id: stars
    run: ./mosaic.sh stars
    outputs: [out/stars.tbl]

  - id: observe
    each: {tile: 0..15}
    run: ./mosaic.sh observe "$tile"
    inputs: [mosaic.hdr, out/stars.tbl]
    outputs: [out/raw/$tile.fits]

  - id: project
    each: {tile: 0..15}
    run: ./mosaic.sh project "$tile"
    inputs: [mosaic.hdr, out/raw/$tile.fits]
    outputs: [out/projected/$tile.fits, "out/projected/${tile}_area.fits"]

  - id: model
    run: ./mosaic.sh model
    inputs: [mosaic.hdr, out/projected]
    outputs: [out/images.tbl, out/corrections.tbl]

  - id: correct
    each: {tile: 0..15}
    run: ./mosaic.sh correct "$tile"
    inputs: [out/projected/$tile.fits, "out/projected/${tile}_area.fits", out/images.tbl, out/corrections.tbl]
    outputs: [out/corrected/$tile.fits, "out/corrected/${tile}_area.fits"]

  - id: add
    run: ./mosaic.sh add
    inputs: [mosaic.hdr, out/corrected]
    outputs: [out/mosaic.fits, out/mosaic_area.fits]

  - id: draw
    run: ./mosaic.sh draw
    inputs: [out/mosaic.fits]
    outputs: [out/mosaic.png]
