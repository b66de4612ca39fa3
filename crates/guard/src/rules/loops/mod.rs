//! RULE-001, loop: the same calls with the same results, or the same task, again and again.

mod calls;
mod tasks;

pub(crate) use calls::{Holds, after_call, before_call, forewarning, is_polling};
pub(crate) use tasks::{before_delegation, second_time};
