GO      ?= go
PREFIX  ?= /usr/local
POLICY  ?= cost
# Which benchmarks to run, as a regular expression.
BENCH   ?= .
SEEDS   ?= 10000

stars := examples/variable-stars

# Static, so that the same file runs as the worker on any Linux image. Tests are built alike, and share the cache.
export CGO_ENABLED := 0
export GOFLAGS := $(shell $(GO) env GOFLAGS) -trimpath

.PHONY: build workers dist test-package test test-services test-clouds test-engines ordeal race soak soak-bugs lint referee peers bench demo install clean

build:
	$(GO) build -o bin/spillway ./cmd/spillway

# What clouds' VMs fetch where they are not of this machine's kind.
workers:
	for arch in amd64 arm64; do \
		GOOS=linux GOARCH=$$arch $(GO) build -o bin/spillway-linux-$$arch ./cmd/spillway || exit; \
	done

# A release. It needs Git, for the version, and dpkg-deb.
dist:
	rm -rf dist
	for target in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} \
			$(GO) build -buildvcs=true -ldflags='-s -w' -o dist/spillway-$${target%/*}-$${target#*/} ./cmd/spillway || exit; \
	done
	for arch in amd64 arm64; do GO='$(GO)' packaging/deb dist $$arch || exit; done
	GO='$(GO)' packaging/licences >dist/third-party-licences.txt
	cp LICENSE CHANGELOG.md packaging/*.json dist
	cd dist && sha256sum -- * >SHA256SUMS

# Packs this machine's program alone, and runs jobs from the package.
test-package: build
	rm -rf bin/package && mkdir bin/package
	arch=$$($(GO) env GOHOSTARCH) && ln bin/spillway bin/package/spillway-linux-$$arch && GO='$(GO)' packaging/deb bin/package $$arch
	packaging/check bin/package/*.deb

test:
	$(GO) test ./...

# Against MinIO, Apptainer, Montage and Prometheus, which must be in the PATH.
test-services:
	AWS_EC2_METADATA_DISABLED=true $(GO) test -tags services $(ARGS) ./internal/staging ./providers/prometheus

# Against real OpenStack services and moto, or the clouds that the environment names.
test-clouds:
	GO='$(GO)' testbed/run $(ARGS)

# Against Debian's Slurm, in namespaces of its own. It needs root, and `testbed/slurm install`.
test-engines:
	$(GO) list -deps -test -tags engines ./cmd/spillway ./testbed/batch >/dev/null # the bed has no network to fetch modules with
	testbed/slurm run $(GO) test -tags engines -count 1 -parallel 8 -timeout 20m $(ARGS) ./testbed/batch

# The core under faults. SEED=n replays one seed, with a transcript.
soak:
	$(GO) test ./simulator/soak -v -count 1 -timeout 0 -run TestSeeds $(if $(SEED),-seed $(SEED),-seeds $(SEEDS)) $(ARGS)

# Shows that the soak can fail.
soak-bugs:
	GO='$(GO)' simulator/soak/testdata/plant $(SEEDS)

# Kills, partitions, full disks, a damaged database and a soak, on real processes. See testbed/README.md.
ordeal: build
	PATH="$(CURDIR)/bin:$$PATH" $(GO) test -tags ordeal -count 1 -parallel 4 -timeout 0 ./testbed/ordeal $(ARGS)

race:
	CGO_ENABLED=1 $(GO) test -race -timeout 60m $(or $(ARGS),./...)

lint:
	golangci-lint run ./...

# Scores the planner, with exact estimates and then with wrong ones.
referee: build
	$(GO) run ./tools/referee -bin bin/spillway -policy $(POLICY) $(ARGS)
	$(GO) run ./tools/referee -bin bin/spillway -policy $(POLICY) -noisy $(ARGS)

# Times Spillway beside other executors and simulators. ROW chooses one comparison.
peers: build
	tools/peers/compare --bin bin/spillway $(ROW:%=--row %) $(ARGS)

# One package at a time, so that they do not disturb each other. ARGS=-short leaves out the largest
# sizes, and TABLE=-cpu gives processor time.
bench:
	$(GO) test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 100ms -timeout 30m $(ARGS) \
		$$(grep -rl --include='*_test.go' --exclude-dir=testbed '^func Benchmark' . | xargs -n1 dirname | sort -u) | $(GO) run ./tools/benchtable $(TABLE)

demo: build
	$(GO) build -o $(stars)/bin/stars ./$(stars)/stars
	bin/spillway run $(stars)/job.yaml --policy $(POLICY)
	@echo
	@head -n 6 $(stars)/out/variables.csv
	@cat $(stars)/out/report.txt

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/spillway $(wildcard bin/spillway-linux-*) '$(DESTDIR)$(PREFIX)/bin'

clean:
	rm -rf bin dist $(stars)/bin $(stars)/out
