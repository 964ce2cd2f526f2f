//! Runs `sprofile report`, `show` and `diff` as a user does.

mod adding_up;
mod diff;
mod folders;
mod line_zero;
mod page;
mod scratch;
mod show;
mod text;
mod training;
