//! The kernel's interfaces, as far as the recorder needs them.

pub mod alarm;
pub mod clock;
pub mod memory;
pub mod mounts;
pub mod proc;
pub mod sys;
pub mod vdso;
