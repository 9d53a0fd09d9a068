//! Reads ELF files, and turns their functions and resolvers into the core's forms.

pub mod facts;
pub mod image;
mod judge;
pub mod resolver;

pub use facts::Facts;
pub use image::{Image, Place};
pub use judge::{JudgeOptions, Judgement, judge};
pub use resolver::{NotUnderstood, follow_resolver};
