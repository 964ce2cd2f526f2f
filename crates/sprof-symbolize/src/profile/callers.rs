//! Turns a context's return addresses into the chain of call probes that the compiler will see.

use sprof_profile::Location;
use sprof_writer::Name;

use crate::binary::FunctionId;
use crate::context::{CallSite, Routine};
use crate::source::SourceMap;
use crate::source::body::{Body, Point, Role};

/// How many tail calls in a row the search for missing frames tries.
const MAX_TAIL_CALLS: usize = 3;

/// A call's probe, and the function that has it.
type Call<'a> = (&'a Body, &'a Point);

/// The callers of `function`, outermost first, given its `calls`, innermost first. The chain ends
/// early at another binary, and at a caller that is not certain.
pub fn chain(
    map: &SourceMap,
    function: Routine,
    calls: impl Iterator<Item = CallSite>,
) -> Vec<(Name, Location)> {
    let (binary, mut callee) = function;
    let mut frames = Vec::new();
    for site in calls.take_while(|site| site.caller.0 == binary) {
        let Some(calls) = path(map, site, callee) else { break };
        frames.extend(calls.into_iter().flat_map(|(body, point)| body.inline_stack(point)));
        callee = site.caller.1;
    }
    frames.reverse();
    frames
}

/// The calls that lead from `site` to `callee`, innermost first.
///
/// A trace shows the tail calls that it makes, but the stack at its start has lost the earlier
/// ones. They are found again if the code has just one way.
fn path<'a>(map: &'a SourceMap, site: CallSite, callee: FunctionId) -> Option<Vec<Call<'a>>> {
    let body = map.sole_body(site.caller.1)?;
    let point = body.call_before(site.end)?;
    let instruction = map.code.instruction_at(point.address).filter(|it| it.end() == site.end)?;
    let mut calls = match instruction.target.and_then(|it| map.binary.functions.starting_at(it)) {
        Some(target) => <[_; 1]>::try_from(tail_paths(map, target, callee, MAX_TAIL_CALLS)).ok()?,
        None => [Vec::new()],
    };
    calls[0].push((body, point));
    calls.into_iter().next()
}

/// Stops at two paths, which are already too many.
fn tail_paths<'a>(
    map: &'a SourceMap,
    from: FunctionId,
    to: FunctionId,
    length: usize,
) -> Vec<Vec<Call<'a>>> {
    if from == to {
        return vec![Vec::new()];
    }
    let Some(body) = map.sole_body(from).filter(|_| length > 0) else { return Vec::new() };
    let calls = body.points.iter().filter(|point| point.role == Role::CallProbe);
    let jumps = calls.filter_map(|point| {
        let jump = map.code.instruction_at(point.address).filter(|it| !it.is_direct_call)?;
        Some((point, map.binary.functions.starting_at(jump.target?)?))
    });
    let paths = jumps.flat_map(|(point, next)| {
        let mut paths = tail_paths(map, next, to, length - 1);
        paths.iter_mut().for_each(|path| path.push((body, point)));
        paths
    });
    paths.take(2).collect()
}
