# A short way to the CMake presets. Each target first installs the packages that it lacks.
.PHONY: all demo dist test-build test test-slurm test-clients test-cloud test-dist test-sanitize torture fuzz bench lint install clean

PREFIX ?= $(HOME)/.local
SECONDS_EACH ?= 60

all:
	@scripts/install-packages build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build --preset release --target stoker

demo: all
	@scripts/install-packages demo
	@mkdir -p build/demo
	build/stoker run --rehearse --output=build/demo/%j.out examples/two-nodes/train.sh

dist:
	@scripts/install-packages build dist
	@packaging/dist

# What every suite runs: the binary, and the stand-ins for the GPUs' libraries.
test-build:
	@scripts/install-packages build demo test
	@cmake --preset release -DSTOKER_TESTS=ON --log-level=WARNING >/dev/null
	@cmake --build --preset release --target stoker fake_nvml fake_fabric

test: test-build
	@cmake --build --preset release
	@tests/container/registry >/dev/null
	@tests/promtool >/dev/null
	build/tests/unit_tests --gtest_brief=1
	tests/pytest tests/e2e

test-slurm: test-build
	@scripts/install-packages slurm
	tests/pytest -n0 tests/slurm_lab

test-clients: test-build
	@tests/clients/install >/dev/null
	tests/pytest tests/clients

test-cloud: test-build
	@scripts/install-packages test-cloud
	@tests/cloud/install >/dev/null
	tests/pytest -n0 tests/cloud

test-dist: dist
	@scripts/install-packages test test-dist
	tests/pytest -n0 tests/dist

torture: test-build
	tests/torture/run --seed $(or $(SEED),1)

test-sanitize:
	@scripts/install-packages build demo test
	@tests/sanitize/build stoker unit_tests fake_fabric canary
	@tests/container/registry >/dev/null
	@tests/promtool >/dev/null
	build-sanitize/tests/unit_tests --gtest_brief=1
	tests/sanitize/run

fuzz:
	@scripts/install-packages build test
	@tests/sanitize/build fuzzer
	tests/fuzz/run $(SECONDS_EACH)

bench: test-build
	@scripts/install-packages bench
	@status=0; for bench in side-by-side scale check containers report top why web; do \
	  echo "== $$bench"; bench/$$bench build/stoker || status=1; \
	done; bench/meter build && exit $$status

lint:
	@scripts/install-packages build test lint
	scripts/lint
	tests/pytest -n0 tests/lint

install: all
	cmake --install build --prefix $(PREFIX)

clean:
	rm -rf build build-sanitize build-fuzz build-dist dist
