//! Modules and profiles for tests, drawn as pictures of their lines.
//!
//! A picture has one word for each line after a function's first: `-` is a blank line, `x` is
//! plain code, `*` an indirect call, and any other word a call of that name.

use bstr::ByteSlice;
use sprof_profile::{Location, ProfileFile, ReadOptions};

use crate::{
    Callee, Code, CxxName, FunctionId, Linkage, Site, SourceFunction, Survey, SurveyedFunction,
};

pub struct Function {
    pub symbol: &'static str,
    pub picture: &'static str,
    pub first_line: u32,
}

/// An empty picture gives a declaration.
pub fn function(symbol: &'static str, picture: &'static str) -> Function {
    Function { symbol, picture, first_line: 0 }
}

pub fn profile(name: &str, picture: &str) -> String {
    let records = (1..).zip(picture.split_whitespace()).map(|(offset, word)| match word {
        "-" => String::new(),
        "x" => format!(" {offset}: 10\n"),
        callee => format!(" {offset}: 10 {callee}:10\n"),
    });
    format!("{name}:100:10\n{}", records.collect::<String>())
}

pub fn file(profiles: &[String]) -> ProfileFile {
    ProfileFile::from_bytes(profiles.concat().into_bytes(), &ReadOptions::default()).unwrap()
}

pub struct Module(pub Vec<Function>);

impl Module {
    pub fn ids(&self) -> Vec<FunctionId> {
        (0..self.0.len() as u32).map(FunctionId).collect()
    }

    pub fn survey(&self) -> Survey<'static> {
        let functions = self.0.iter().map(|function| SurveyedFunction {
            symbol: function.symbol.as_bytes(),
            canonical: function.symbol.as_bytes(),
            linkage: if function.picture.is_empty() {
                Linkage::Declared
            } else {
                Linkage::External
            },
            is_weak: false,
            is_eligible: !function.picture.is_empty(),
            is_marked_stale: false,
        });
        Survey { functions: functions.collect(), symbol_table_order: self.ids(), checksums: None }
    }
}

impl Module {
    fn sites(&self, function: FunctionId) -> Vec<Site<'static>> {
        let lines = (1..).zip(self.0[function.0 as usize].picture.split_whitespace());
        let sites = lines.filter(|&(_, word)| word != "-").map(|(offset, word)| Site {
            location: Location::new(offset, 0),
            callee: match word {
                "x" => Callee::None,
                "*" => Callee::Indirect,
                name => Callee::Named(name.as_bytes()),
            },
        });
        sites.collect()
    }
}

impl<'a> Code<'a> for Module {
    /// A symbol with `<`, or with `generic`, is that of a generic function.
    fn source(&self, id: FunctionId) -> SourceFunction<'a> {
        let Function { symbol, first_line, .. } = self.0[id.0 as usize];
        let is_generic = symbol.contains('<') || symbol.contains("generic");
        let source = SourceFunction::new(symbol.as_bytes(), first_line, is_generic);
        SourceFunction { sites: self.sites(id), ..source }
    }

    fn inlined_sources(&self) -> Vec<SourceFunction<'a>> {
        Vec::new()
    }

    fn call_sites(&self, function: FunctionId) -> Vec<Site<'a>> {
        self.sites(function).into_iter().filter(|site| site.callee != Callee::None).collect()
    }

    fn block_count(&self, function: FunctionId) -> usize {
        self.sites(function).len()
    }

    fn demangle(&self, symbol: &[u8]) -> Vec<u8> {
        symbol.to_vec()
    }

    fn source_path(&self) -> Vec<u8> {
        b"/src/a.c".to_vec()
    }

    /// Takes names as `Scope::base(parameters)`.
    fn cxx_name(&self, symbol: &[u8]) -> Option<CxxName> {
        let qualified = symbol.rsplit_once_str("(").map_or(symbol, |(name, _)| name);
        let (_, base) = qualified.rsplit_once_str("::")?;
        Some(CxxName { base: base.to_vec(), qualified: qualified.to_vec() })
    }
}
