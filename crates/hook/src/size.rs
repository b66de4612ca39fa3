//! Bounds the memory that an event takes once it is parsed.
//!
//! A value of two bytes in the text takes over seventy in memory, so a limit on bytes is not enough.

use serde::de::Error as _;

const MAX_VALUES: usize = 1_000_000;

/// Counts the `[`, `{` and `,` outside strings, of which there is about one for each value.
pub(crate) fn check(payload: &[u8]) -> serde_json::Result<()> {
    if payload.len() <= MAX_VALUES {
        return Ok(());
    }
    let (mut bytes, mut is_in_string, mut values) = (payload.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' | b',' if !is_in_string => values += 1,
            _ => {}
        }
    }
    if values > MAX_VALUES {
        return Err(serde_json::Error::custom("it has more than the limit of a million values"));
    }
    Ok(())
}
