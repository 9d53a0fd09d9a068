//! Tests of the built command against real compilers. They form one binary, to be linked once.

mod check;
mod resolver;
mod report;
mod setup;
mod support;
mod verdicts;
mod wrapper;
