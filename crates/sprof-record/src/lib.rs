//! Records sample profiles on Linux x86-64, without branch-record hardware.
//!
//! A `session` takes `turns` about once a millisecond. In each, the `census` finds the running
//! threads and the `tracer` stops them. The `sampler` has `replay` work out the next tens of
//! thousands of blocks that each will run, `walk` counts those, and `tally` weighs the counts by
//! the `pace` of that code. In the end, `symbolize` turns the `counts` into a profile.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod binaries;
mod binary;
mod census;
mod clock;
mod context;
mod counts;
mod error;
mod inheritance;
mod kind;
mod layout;
mod lookahead;
mod odometer;
mod pace;
mod pauses;
mod phase;
mod proc;
mod program;
mod recorder;
mod recording;
mod replay;
mod sampler;
mod session;
mod signals;
mod symbolize;
mod sys;
mod tally;
mod tracer;
mod trial;
mod turns;
mod unwind;
mod vdso;
mod walk;
mod warning;

pub use binary::Unfit;
pub use error::Error;
pub use kind::Kind;
pub use recorder::{Options, Recorder, Target};
pub use recording::{Ending, LeftOut, Profile, Recording};
pub use session::Progress;
pub use warning::Warning;
