//! Reads ELF files, and turns their functions and resolvers into the core's forms.

pub mod audit;
pub mod container;
pub mod debug_file;
mod decode;
pub mod facts;
pub mod image;
mod judge;
mod layout;
mod lift;
mod lines;
pub mod resolver;
mod unwind;

pub use facts::Facts;
pub use image::{Image, Place};
pub use judge::{JudgeOptions, Judgement, judge};
pub use resolver::{NotUnderstood, follow_resolver};
