//! heeler's ten anomaly rules, health score and audit.
