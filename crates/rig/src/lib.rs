//! Runs the real agents against a scripted model, for heeler's tests.
