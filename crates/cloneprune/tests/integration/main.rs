//! Tests of the built command against real compilers. They form one binary, to be linked once.

mod audit;
mod auto;
mod builds;
mod check;
mod faults;
mod limits;
mod profile;
mod pruning;
mod report;
mod resolver;
mod setup;
mod support;
mod verdicts;
mod wrapper;
