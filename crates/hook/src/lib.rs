//! The hosts' hook payloads and answers, in heeler's vocabulary.
