//! heeler's engine for following a command's output.
