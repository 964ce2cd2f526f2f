//! Symbols as people read them.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};
use sprof_profile::Guid;

/// Back references let a short symbol stand for gigabytes of text.
const LONGEST_DEMANGLING: usize = 4096;

/// The GUID of a name from a report, which is a symbol or else a GUID in decimal.
pub fn guid(name: &str) -> Guid {
    name.parse().map_or_else(|_| Guid::of(name.as_bytes()), Guid)
}

pub fn is_hashed(name: &str) -> bool {
    name.parse::<u64>().is_ok()
}

/// Drops the hash of the source path or the module that makes a local symbol unique.
pub fn without_hash(symbol: &str) -> &str {
    [".__uniq.", ".llvm."]
        .iter()
        .fold(symbol, |symbol, marker| symbol.split_once(marker).map_or(symbol, |(base, _)| base))
}

/// The qualified name alone.
pub fn short(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_params().no_return_type())
}

/// The qualified name, with the parameters if the symbol has them.
pub fn signature(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_return_type())
}

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    let symbol = without_hash(symbol);
    let mut text = Bounded(String::new());
    // Rust comes first, since its older mangling is also valid C++.
    let written = match rustc_demangle::try_demangle(symbol) {
        Ok(name) if symbol.starts_with('_') => write!(text, "{name:#}").is_ok(),
        // Without the prefix, a C function called `f` would be read as the type `float`.
        _ if symbol.starts_with("_Z") => Symbol::new(symbol)
            .is_ok_and(|name| name.structured_demangle(&mut text, &options).is_ok()),
        _ => false,
    };
    if written { text.0 } else { symbol.to_owned() }
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_DEMANGLING {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_cxx_and_rust() {
        assert_eq!(short("_ZN3geo4areaEdd"), "geo::area");
        assert_eq!(signature("_ZN3geo4areaEdd"), "geo::area(double, double)");
        assert_eq!(signature("_ZL5matchPKc.__uniq.123.llvm.9"), "match(char const*)");
        assert_eq!(short("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
        assert_eq!(short("_RNvCs15kBYyAo9fc_7mycrate7example"), "mycrate::example");
    }

    #[test]
    fn leaves_other_symbols_alone() {
        for symbol in ["f", "i", "main", "RC4", "_Z", "_Zé", "_R", "", "12345"] {
            assert_eq!(short(symbol), symbol);
        }
    }

    #[test]
    fn gives_up_on_a_symbol_that_doubles_at_each_step() {
        let steps = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars();
        let doublings: String = steps.map(|step| format!("S_IS{step}_S{step}_E")).collect();
        let symbol = format!("_Z1f1AIiE{doublings}");
        assert_eq!(signature("_Z1f1AIiES_IS0_S0_E"), "f(A<int>, A<A<int>, A<int> >)");
        assert_eq!(signature(&symbol), symbol);
    }

    #[test]
    fn a_hashed_name_has_the_guid_of_its_symbol() {
        assert_eq!(guid("15822663052811949562"), guid("main"));
    }
}
