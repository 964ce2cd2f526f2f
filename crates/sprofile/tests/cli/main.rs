//! Runs `sprofile report` and `sprofile diff` as a user does.

mod adding_up;
mod diff;
mod folders;
mod page;
mod scratch;
mod text;
