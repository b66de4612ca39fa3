#!/bin/sh
# Makes docs/dashboard.svg and docs/dashboard-light.svg from the real dashboard and the real agents.
set -eu
cd "$(dirname "$0")/.."
cargo build --locked
cargo run --locked -p heeler-rig --example picture -- target/debug/heeler docs
