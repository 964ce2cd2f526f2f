//! The host's command-line options.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use sprof_policy::replay::{Fallback, Scope, SiteFormat};

use super::ffi::{self, Bytes, OptionType};

/// An option that LLVM or this plugin has registered.
///
/// LLVM cannot be asked for an option's type, so it must be read as the type it was declared
/// with. `settings` is the only user, and names each option once.
#[derive(Clone, Copy)]
pub struct Flag(*mut ffi::CommandLineOption);

/// Finds an option. All that we ask for exist in every host of the supported version.
pub fn flag(name: &str) -> Flag {
    let option = ffi::LLVMSprofFindOption(Bytes::new(name));
    assert!(!option.is_null(), "the host has no option -{name}");
    Flag(option)
}

pub fn exists(name: &str) -> bool {
    !ffi::LLVMSprofFindOption(Bytes::new(name)).is_null()
}

pub fn register_switch(name: &'static str, help: &'static str) {
    ffi::LLVMSprofRegisterBoolOption(Bytes::new(name), Bytes::new(help));
}

pub fn register_text(name: &'static str, value_name: &'static str, help: &'static str) {
    ffi::LLVMSprofRegisterStringOption(Bytes::new(name), Bytes::new(value_name), Bytes::new(help));
}

impl Flag {
    pub fn get<T: Value>(self) -> T {
        T::read(self)
    }

    /// The value, if the user gave one.
    pub fn explicit<T: Value>(self) -> Option<T> {
        // SAFETY: registered options are never freed.
        unsafe { ffi::LLVMSprofIsOptionExplicit(self.0) }.then(|| self.get())
    }

    /// Turns a switch on for the whole process, unless the user gave it a value.
    pub fn switch_on_by_default(self) {
        // Every thread of a link passes through here before it runs a pass that reads the
        // switch, so with the lock only the first writes, and the rest see its write.
        static WRITER: Mutex<()> = Mutex::new(());
        let _guard = WRITER.lock().unwrap_or_else(PoisonError::into_inner);
        if self.explicit::<bool>().is_none() && !self.get::<bool>() {
            // SAFETY: the option is a live `cl::opt<bool>`.
            unsafe { ffi::LLVMSprofSetBoolOption(self.0, true) };
        }
    }

    fn integer(self, ty: OptionType) -> u64 {
        // SAFETY: the option is live, and was declared with this type.
        unsafe { ffi::LLVMSprofGetIntegerOption(self.0, ty) }
    }
}

/// A Rust type that corresponds to the type of an option.
pub trait Value {
    fn read(flag: Flag) -> Self;
}

impl Value for bool {
    fn read(flag: Flag) -> Self {
        flag.integer(OptionType::Bool) != 0
    }
}

impl Value for i32 {
    fn read(flag: Flag) -> Self {
        flag.integer(OptionType::Int) as i32
    }
}

impl Value for u32 {
    fn read(flag: Flag) -> Self {
        flag.integer(OptionType::Unsigned) as u32
    }
}

impl Value for u64 {
    fn read(flag: Flag) -> Self {
        flag.integer(OptionType::UInt64)
    }
}

impl Value for PathBuf {
    fn read(flag: Flag) -> Self {
        // SAFETY: the option is a live `cl::opt<std::string>`, and the text is copied at once.
        unsafe { ffi::LLVMSprofGetStringOption(flag.0) }.path().to_owned()
    }
}

impl Value for Scope {
    fn read(flag: Flag) -> Self {
        if flag.integer(OptionType::ReplayScope) == 0 { Self::Function } else { Self::Module }
    }
}

impl Value for Fallback {
    fn read(flag: Flag) -> Self {
        match flag.integer(OptionType::ReplayFallback) {
            1 => Self::AlwaysInline,
            2 => Self::NeverInline,
            _ => Self::Original,
        }
    }
}

impl Value for SiteFormat {
    fn read(flag: Flag) -> Self {
        let format = flag.integer(OptionType::ReplayFormat);
        Self { column: matches!(format, 1 | 3), discriminator: matches!(format, 2 | 3) }
    }
}
