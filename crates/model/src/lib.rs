//! heeler's vocabulary and the fold from activity to session state.
