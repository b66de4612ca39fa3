//! Links the binary at a fixed address on Linux.
//!
//! The loader rewrites every table of pointers in a position-independent binary. For heeler that
//! is about a megabyte, copied at each start and private to each process, and heeler is started
//! for every hook and stays as a supervisor for every monitor. The price is that the binary's own
//! address is not random. Those of the heap, the stack and the libraries still are.

use std::env;

fn main() {
    let has = |name, value| env::var(name).is_ok_and(|it| it.split(',').any(|it| it == value));
    // A static link chooses its own start files, which the flag would contradict.
    if has("CARGO_CFG_TARGET_OS", "linux")
        && has("CARGO_CFG_TARGET_ENV", "gnu")
        && !has("CARGO_CFG_TARGET_FEATURE", "crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
