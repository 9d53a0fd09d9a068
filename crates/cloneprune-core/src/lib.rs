//! Every decision that cloneprune takes, free of GCC, files, processes and terminals.
//!
//! A missed prune or clone is acceptable; a wrong program never is.

pub mod advice;
pub mod arch;
pub mod auto;
pub mod candidate;
pub mod cpu;
pub mod dispatch;
pub mod gimple;
pub mod group;
pub mod inline_asm;
pub mod machine;
pub mod reason;
pub mod source;
pub mod verdict;
