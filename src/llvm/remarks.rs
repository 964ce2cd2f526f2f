//! Optimization remarks.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr;

use super::ffi::{self, ArgumentKind, Bytes};
use super::{Analyses, DebugLocation, Function, Instruction};

/// The remark emitter of one function.
#[derive(Clone, Copy)]
pub struct RemarkEmitter<'ir> {
    pub(super) raw: *mut ffi::RemarkEmitter,
    enabled: bool,
    borrow: PhantomData<&'ir ffi::RemarkEmitter>,
}

impl<'ir> Analyses<'ir> {
    /// If remarks carry hotness, it comes from the function as it is at the first call.
    pub fn remark_emitter(self, function: Function<'ir>) -> RemarkEmitter<'ir> {
        // SAFETY: managers and function are live, and no analysis is dropped while a pass runs.
        unsafe {
            let raw = ffi::LLVMSprofGetRemarkEmitter(self.raw, function.raw());
            RemarkEmitter {
                raw,
                enabled: ffi::LLVMSprofAreRemarksEnabled(raw),
                borrow: PhantomData,
            }
        }
    }
}

impl<'ir> RemarkEmitter<'ir> {
    pub fn is_enabled(self) -> bool {
        self.enabled
    }

    /// Builds the remark only if somebody is listening.
    pub fn emit<'b>(self, build: impl FnOnce() -> Remark<'b>) {
        if !self.enabled {
            return;
        }
        let remark = build();
        let arguments: Vec<_> =
            remark.arguments.iter().map(|(key, value)| value.to_raw(key)).collect();
        // SAFETY: all are live, and the arguments come with their number.
        unsafe {
            ffi::LLVMSprofEmitRemark(
                self.raw,
                remark.is_analysis,
                remark.pass.as_ptr(),
                Bytes::new(remark.name),
                remark.at.raw(),
                arguments.as_ptr(),
                arguments.len(),
            );
        }
    }
}

/// A message in pieces, each of which has a key in the serialized form.
pub struct Remark<'b> {
    is_analysis: bool,
    pass: &'static CStr,
    name: &'static str,
    at: Instruction<'b, 'b>,
    arguments: Vec<(&'static str, Argument<'b>)>,
}

enum Argument<'b> {
    Text(String),
    Float(f32),
    Function(Function<'b>),
    Location(Option<DebugLocation<'b>>),
}

impl<'b> Remark<'b> {
    /// Tells what a pass found.
    pub fn analysis(pass: &'static CStr, name: &'static str, at: Instruction<'b, 'b>) -> Self {
        Self { is_analysis: true, pass, name, at, arguments: Vec::new() }
    }

    /// Tells what a pass did.
    pub fn passed(pass: &'static CStr, name: &'static str, at: Instruction<'b, 'b>) -> Self {
        Self { is_analysis: false, ..Self::analysis(pass, name, at) }
    }

    pub fn text(self, text: &str) -> Self {
        self.with("String", Argument::Text(text.to_owned()))
    }

    pub fn number(self, key: &'static str, number: impl Into<u64>) -> Self {
        self.with(key, Argument::Text(number.into().to_string()))
    }

    pub fn float(self, key: &'static str, number: f32) -> Self {
        self.with(key, Argument::Float(number))
    }

    pub fn function(self, key: &'static str, function: Function<'b>) -> Self {
        self.with(key, Argument::Function(function))
    }

    pub fn location(self, key: &'static str, location: Option<DebugLocation<'b>>) -> Self {
        self.with(key, Argument::Location(location))
    }

    fn with(mut self, key: &'static str, argument: Argument<'b>) -> Self {
        self.arguments.push((key, argument));
        self
    }
}

impl Argument<'_> {
    fn to_raw<'a>(&'a self, key: &'a str) -> ffi::RemarkArgument<'a> {
        let blank = |kind| ffi::RemarkArgument {
            kind,
            key: Bytes::new(key),
            text: Bytes::new(""),
            float: 0.0,
            pointer: ptr::null_mut(),
        };
        match self {
            Self::Text(text) => {
                ffi::RemarkArgument { text: Bytes::new(text), ..blank(ArgumentKind::Text) }
            }
            Self::Float(float) => {
                ffi::RemarkArgument { float: *float, ..blank(ArgumentKind::Float) }
            }
            Self::Function(function) => {
                ffi::RemarkArgument { pointer: function.raw().cast(), ..blank(ArgumentKind::Value) }
            }
            Self::Location(location) => ffi::RemarkArgument {
                pointer: location.map_or(ptr::null_mut(), |location| location.raw().cast()),
                ..blank(ArgumentKind::Location)
            },
        }
    }
}
