//! Lists that a long session cannot make grow.

/// Adds `item`, and keeps only the last `limit`.
pub fn push_bounded<T>(list: &mut Vec<T>, item: T, limit: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(limit));
}
