//! heeler's alert policy, event store and watch instance.
