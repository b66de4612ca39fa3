//! `discover` on files that the tests write, for what the real agents cannot be made to do.

mod bad_sources;
pub(crate) mod files;
mod follow;
mod states;

use heeler_rig::Sandbox;
use serde_json::Value;

fn discover(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.heeler(["discover", "--json"]).args(flags).json()
}

/// Whether `value` has each of the fields of `wanted`. A `null` stands for an absent field.
fn has(value: &Value, wanted: &Value) -> bool {
    wanted.as_object().unwrap().iter().all(|(key, wanted)| value[key] == *wanted)
}

/// Checks the only session.
#[track_caller]
fn check(sandbox: &Sandbox, wanted: Value) {
    let found = discover(sandbox, &[]);
    assert_eq!(found["sessions"].as_array().unwrap().len(), 1, "{found:#}");
    assert!(has(&found["sessions"][0], &wanted), "wanted {wanted}, found {found:#}");
}
