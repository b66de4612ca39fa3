//! heeler's readiness engine.
