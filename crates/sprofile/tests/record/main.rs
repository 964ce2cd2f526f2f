//! Runs `sprofile record` as a user does, on the programs in `programs/`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod binaries;
mod conduct;
mod contexts;
mod harmless;
mod merging;
mod messages;
mod profiles;
mod servers;
mod studio;
