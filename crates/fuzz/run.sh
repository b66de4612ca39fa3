#!/bin/sh
# Fuzzes each named target, or all, for SECONDS each. It needs cargo-fuzz, and works on stable Rust.
#
#   crates/fuzz/run.sh SECONDS [TARGET...]
set -eu
cd "$(dirname "$0")"
seconds=${1:?the seconds for each target}
shift
if [ $# -eq 0 ]; then set -- seeds/*; fi
for target; do
    target=${target#seeds/}
    mkdir -p "corpus/$target"
    HEELER_FUZZ_TARGET=$target cargo fuzz run --fuzz-dir . --sanitizer none --features libfuzzer \
        parsers "corpus/$target" "seeds/$target" -- -max_total_time="$seconds" -max_len=8192 -timeout=10
done
