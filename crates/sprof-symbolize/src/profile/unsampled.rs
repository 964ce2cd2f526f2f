//! The symbol list, which tells functions that never ran from those that are new since then.

use std::collections::BTreeSet;

use sprof_matching::plain_names;
use sprof_writer::Name;

use crate::binary::source_name;

/// Takes each symbol with whether it was sampled.
///
/// The optimized build may leave out the suffix that makes a static function's name unique, so
/// the name is listed without it too, unless it could then mean a function that ran.
pub fn list<'a>(symbols: impl Iterator<Item = (&'a [u8], bool)>) -> BTreeSet<Name> {
    let (mut sampled, mut unsampled) = (BTreeSet::new(), BTreeSet::new());
    for (symbol, is_sampled) in symbols {
        let names = if is_sampled { &mut sampled } else { &mut unsampled };
        names.extend(plain_names(symbol).chain([source_name(symbol)]));
    }
    unsampled.difference(&sampled).copied().map(Name::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_listed_only_if_no_function_that_ran_can_have_it() {
        let symbols = [
            ("main", true),
            ("usage", false),
            ("init.__uniq.1", true),
            ("init.__uniq.2", false),
            ("_ZL4failv.__uniq.3.llvm.7", false),
        ];
        let listed = list(symbols.iter().map(|&(name, ran)| (name.as_bytes(), ran)));
        let expected = ["_ZL4failv", "_ZL4failv.__uniq.3", "fail", "init.__uniq.2", "usage"];
        assert_eq!(listed, expected.map(|name| name.as_bytes().into()).into());
    }
}
