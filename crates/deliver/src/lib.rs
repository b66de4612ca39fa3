//! heeler's routes to an agent's session or a person.
