//! The set-up, outcomes, selection, history, and likeness to libtest.

mod diagnosis;
mod diffs;
mod doctests;
mod history;
mod hunting;
mod layers;
mod libtest;
mod lost;
mod manual;
mod outcomes;
mod protocol;
mod relocation;
mod selection;
mod set_up;
mod usage;
