#!/usr/bin/env bash
# Builds the fuzzers with Clang's sanitizers, and runs each from its seeds in tests/data/fuzz/. Usage: fuzz.sh SECONDS
set -euo pipefail
cd "$(dirname "$0")/.."

cmake --preset fuzz --log-level=WARNING >/dev/null
cmake --build --preset fuzz --parallel "$(nproc)"
for source in tests/fuzz/*_fuzzer.cpp; do
  name=$(basename "$source" _fuzzer.cpp)
  work=build-fuzz/work/$name
  mkdir -p "$work/corpus"
  if ! "build-fuzz/tests/fuzz/${name}_fuzzer" -seed=1 -max_total_time="$1" -timeout=30 -artifact_prefix="$work/" \
    "$work/corpus" "tests/data/fuzz/$name" 2>"$work/log"; then
    tail -n 60 "$work/log" >&2
    exit 1
  fi
  echo "$name: $(tail -n 1 "$work/log")"
done
