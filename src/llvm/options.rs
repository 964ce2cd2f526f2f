//! The host's command-line options.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use sprof_inlining::replay::{Fallback, Scope, SiteFormat};

use super::ffi::{self, Bytes, OptionType};

/// An option that LLVM or this plugin has registered, and that holds a `T`.
pub struct Flag<T>(*mut ffi::CommandLineOption, PhantomData<T>);

/// Finds an option, and checks its type. All that we ask for exist in every supported host.
pub fn flag<T: Value>(name: &str) -> Flag<T> {
    let option = ffi::LLVMSprofFindOption(Bytes::new(name));
    assert!(!option.is_null(), "the host has no option -{name}");
    // SAFETY: registered options are never freed.
    let fits = unsafe { ffi::LLVMSprofHasOptionType(option, T::TYPE) };
    assert!(fits, "the host's option -{name} is not of the type {:?}", T::TYPE);
    Flag(option, PhantomData)
}

/// A switch whose default depends on the run.
pub fn switch(name: &str, default: bool) -> bool {
    flag(name).explicit().unwrap_or(default)
}

pub fn exists(name: &str) -> bool {
    !ffi::LLVMSprofFindOption(Bytes::new(name)).is_null()
}

/// Whether the user gave the option, whatever its type.
pub fn is_given(name: &str) -> bool {
    let option = ffi::LLVMSprofFindOption(Bytes::new(name));
    // SAFETY: registered options are never freed.
    !option.is_null() && unsafe { ffi::LLVMSprofIsOptionExplicit(option) }
}

pub fn register_switch(name: &'static str, help: &'static str) {
    ffi::LLVMSprofRegisterBoolOption(Bytes::new(name), Bytes::new(help));
}

pub fn register_text(name: &'static str, value_name: &'static str, help: &'static str) {
    ffi::LLVMSprofRegisterStringOption(Bytes::new(name), Bytes::new(value_name), Bytes::new(help));
}

impl<T: Value> Flag<T> {
    pub fn get(&self) -> T {
        T::read(self)
    }

    /// The value, if the user gave one.
    pub fn explicit(&self) -> Option<T> {
        // SAFETY: registered options are never freed.
        unsafe { ffi::LLVMSprofIsOptionExplicit(self.0) }.then(|| self.get())
    }

    fn integer(&self) -> u64 {
        // SAFETY: the option is live, and `flag` has checked its type.
        unsafe { ffi::LLVMSprofGetIntegerOption(self.0, T::TYPE) }
    }
}

/// Every thread of a link sets an option before it runs a pass that reads it. With this lock only
/// the first writes, and the rest see its write.
static WRITER: Mutex<()> = Mutex::new(());

impl Flag<u32> {
    /// As [`Self::set_default`], for an option that LLVM heeds only if it counts as given.
    pub fn give_default(&self, value: u32) {
        let _guard = WRITER.lock().unwrap_or_else(PoisonError::into_inner);
        if self.explicit().is_none() {
            // SAFETY: the option is live, and it keeps the number but not the text.
            unsafe { ffi::LLVMSprofGiveOption(self.0, Bytes::new(&value.to_string())) };
        }
    }
}

impl<T: Settable> Flag<T> {
    /// Sets the option for the whole process, unless the user gave it a value.
    pub fn set_default(&self, value: T) {
        let _guard = WRITER.lock().unwrap_or_else(PoisonError::into_inner);
        if self.explicit().is_none() && self.get() != value {
            value.write(self);
        }
    }
}

pub trait Settable: Value + PartialEq {
    fn write(self, flag: &Flag<Self>);
}

impl Settable for bool {
    fn write(self, flag: &Flag<Self>) {
        // SAFETY: the option is live, and `flag` has checked its type.
        unsafe { ffi::LLVMSprofSetBoolOption(flag.0, self) };
    }
}

impl Settable for i32 {
    fn write(self, flag: &Flag<Self>) {
        // SAFETY: the option is live, and `flag` has checked its type.
        unsafe { ffi::LLVMSprofSetIntOption(flag.0, self) };
    }
}

impl Settable for u32 {
    fn write(self, flag: &Flag<Self>) {
        // SAFETY: the option is live, and `flag` has checked its type.
        unsafe { ffi::LLVMSprofSetUnsignedOption(flag.0, self) };
    }
}

/// A Rust type that corresponds to the type of an option.
pub trait Value: Sized {
    const TYPE: OptionType;

    fn read(flag: &Flag<Self>) -> Self;
}

impl Value for PathBuf {
    const TYPE: OptionType = OptionType::String;

    fn read(flag: &Flag<Self>) -> Self {
        // SAFETY: the option is live, `flag` has checked its type, and the text is copied at once.
        unsafe { ffi::LLVMSprofGetStringOption(flag.0) }.path().to_owned()
    }
}

macro_rules! integer_values {
    ($($rust:ty, $llvm:ident, |$number:ident| $convert:expr;)*) => {
        $(impl Value for $rust {
            const TYPE: OptionType = OptionType::$llvm;

            fn read(flag: &Flag<Self>) -> Self {
                let $number = flag.integer();
                $convert
            }
        })*
    };
}

integer_values! {
    bool, Bool, |n| n != 0;
    i32, Int, |n| n as i32;
    u32, Unsigned, |n| n as u32;
    u64, UInt64, |n| n;
    Scope, ReplayScope, |n| [Self::Function, Self::Module][n as usize];
    Fallback, ReplayFallback, |n| [Self::Original, Self::AlwaysInline, Self::NeverInline][n as usize];
    SiteFormat, ReplayFormat, |n| Self { column: matches!(n, 1 | 3), discriminator: matches!(n, 2 | 3) };
}
