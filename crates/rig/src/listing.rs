//! What `heeler discover` says of a sandbox's sessions.

use serde_json::Value;

use crate::{Agent, Sandbox, until};

/// `value` has every field of `pattern`. A null stands for an absent field, and lists match item by
/// item.
pub fn fits(value: &Value, pattern: &Value) -> bool {
    match (value, pattern) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, field)| fits(&value[name], field))
        }
        (Value::Array(items), Value::Array(patterns)) => {
            items.len() == patterns.len()
                && items.iter().zip(patterns).all(|(item, pattern)| fits(item, pattern))
        }
        _ => value == pattern,
    }
}

impl Sandbox {
    /// The rows of `heeler discover --json` with `flags`, which must report no problem.
    #[track_caller]
    pub fn sessions(&self, flags: &[&str]) -> Vec<Value> {
        let listing = self.heeler(["discover", "--json"]).args(flags).json();
        assert_eq!(listing["problems"], Value::Array(Vec::new()), "{listing:#}");
        listing["sessions"].as_array().expect("sessions are a list").clone()
    }

    /// Waits until `heeler discover` with `flags` lists a row that [`fits`] `pattern`.
    #[track_caller]
    pub fn listed(&self, flags: &[&str], pattern: &Value) -> Value {
        until(&format!("a session like {pattern}"), || {
            let listing = self.heeler(["discover", "--json"]).args(flags).json();
            let mut rows = listing["sessions"].as_array().into_iter().flatten();
            rows.find(|row| fits(row, pattern)).cloned().ok_or(listing.to_string())
        })
    }
}

impl Agent<'_> {
    /// Waits until this conversation's row in `heeler discover` [`fits`] `pattern`.
    #[track_caller]
    pub fn listed(&self, mut pattern: Value) -> Value {
        pattern["session_id"] = self.session_id().into();
        self.sandbox.listed(&[], &pattern)
    }
}
