//! heeler's custom rules, their back-test and suggestions.
