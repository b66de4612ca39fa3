//! One binary serves every target, and `HEELER_FUZZ_TARGET` names the one to run.

#![no_main]

use std::sync::LazyLock;

use heeler_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("HEELER_FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == wanted);
    found.expect("HEELER_FUZZ_TARGET names a folder under seeds/").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
