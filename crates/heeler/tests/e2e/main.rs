//! Tests of the built binary with the real agents. Only the model is scripted. One file to a topic.

mod rig;
