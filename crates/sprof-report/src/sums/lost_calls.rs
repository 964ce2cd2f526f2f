//! The calls that the profiled binary had inlined, and whose counts were lost because this build
//! did not inline them. The inliner has no decision on such a call if it never found it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::build::Body;
use super::summary::{Function, Summary};
use crate::format::{CallSite, Cause, Fate};

/// Functions are given by their index in [`Summary::functions`].
pub struct LostCall {
    pub callee: usize,
    /// The function whose source has the call, if the report tells.
    pub caller: Option<usize>,
    /// In the caller's source, where it is known.
    pub line: Option<u32>,
    pub cause: Cause,
    pub counts: u64,
    pub reason: String,
}

/// The lost calls within each outermost function, the largest first.
pub fn find(summary: &Summary) -> BTreeMap<usize, Vec<LostCall>> {
    let mut sums = BTreeMap::<_, u64>::new();
    for (callee, function) in summary.functions.iter().enumerate() {
        for Body { within, call, records } in function.bodies() {
            let Some(host) = within.as_ref().and_then(|it| summary.index_of(it)) else { continue };
            for record in records {
                if let Fate::Lost(cause @ (Cause::NotInlined | Cause::OtherModule)) = record.fate {
                    let sum = sums.entry((host, callee, call.as_ref(), cause)).or_default();
                    *sum = sum.saturating_add(record.count);
                }
            }
        }
    }
    let mut lost = BTreeMap::<_, Vec<_>>::new();
    for ((host, callee, site, cause), counts) in sums {
        let caller = site.and_then(|site| summary.index_of(&site.caller));
        let is_on_line_zero = site
            .zip(caller)
            .is_some_and(|(site, caller)| summary.functions[caller].is_line_zero(site.offset));
        let line = site.map(|site| site.line).filter(|&line| line > 0);
        let line = if is_on_line_zero { Some(0) } else { line };
        let call = LostCall { callee, caller, line, cause, counts, reason: String::new() };
        let reason = reason(summary, &summary.functions[host], &call, site);
        lost.entry(host).or_default().push(LostCall { reason, ..call });
    }
    lost.values_mut().for_each(|calls| calls.sort_by_key(|call| Reverse(call.counts)));
    lost
}

fn reason(summary: &Summary, host: &Function, call: &LostCall, site: Option<&CallSite>) -> String {
    let caller = call.caller.map(|index| &summary.functions[index]);
    let compilations = [host].into_iter().chain(caller).flat_map(|it| &it.compilations);
    let refusal = compilations.flat_map(|it| &it.decisions).find(|decision| {
        !decision.inlined
            && summary.index_of(&decision.callee) == Some(call.callee)
            && call.line.is_none_or(|line| line == decision.line)
    });
    match (site, refusal) {
        _ if call.cause == Cause::OtherModule => "its code is in another module".into(),
        (Some(site), _) if site.caller_is_lost => {
            format!("the counts of its caller, {}, were lost too", summary.name_of(&site.caller))
        }
        (_, Some(decision)) => decision.reason.clone(),
        _ if call.line == Some(0) => {
            "the profile has this call on line 0, so it matches no call in the source".into()
        }
        (Some(_), None) => "the code has no such call at the profile's location".into(),
        (None, None) => "the report does not tell why".into(),
    }
}
