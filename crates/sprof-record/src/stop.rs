//! Holds a thread for a moment, without a trace in what the program sees.
//!
//! To a system call, any request to stop is like a signal: it fails with `EINTR`, returns a short
//! count, or goes on as another call. So a thread is stopped only while it runs its own code.
//! `by_alarm` has the kernel itself see to that. Where the system forbids it, `by_tick` comes as
//! close as a process can. Where neither works, the sample is lost.

pub mod by_alarm;
pub mod by_tick;
pub mod calls;
mod exposure;
pub mod quiet_signal;
pub mod reaper;
pub mod tracer;
