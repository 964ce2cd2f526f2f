//! Counts how often each block of a running program executes, on Linux x86-64, without
//! branch-record hardware.
//!
//! | Stage | Job |
//! |---|---|
//! | `launch` | Starts the program, and stands in for it |
//! | `schedule` | Finds the running threads, and decides when to sample them |
//! | `stop` | Holds a thread for a moment, outside any system call |
//! | `sample` | Works out the next tens of thousands of blocks that it will run, and counts them |
//!
//! They rest on `linux` and on `x86_64`, which has all that depends on the processor. The crate
//! `sprof-weigh` turns samples into numbers of executions, and `sprof-symbolize` those into a
//! profile.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod error;
mod launch;
mod linux;
mod recorder;
mod recording;
mod sample;
mod schedule;
mod stop;
mod x86_64;

pub use error::Error;
pub use recorder::{Options, Recorder, Target};
pub use recording::{Ending, Recording};
pub use schedule::session::Progress;
