//! Optimised function bodies, compared by structure for reports. No verdict rests on them.

mod body;
mod canonical;
mod compare;
mod difference;
#[cfg(test)]
mod tests;

pub use body::{Body, Function};
pub use compare::Comparer;
pub use difference::Difference;
