//! Gives each instruction of a function its line, and the inlined callee that it belongs to.

use sprof_profile::Location;

use super::body::{Body, Point, Role, ScopeId};
use super::discriminator::Encoding;
use super::dwarf::{Declaration, Position, Subprogram};
use crate::binary::Instruction;

/// The bodies of all the `twins` that share these instructions, which are in ascending order.
pub fn bodies(twins: &[Subprogram], instructions: &[Instruction], encoding: Encoding) -> Vec<Body> {
    let kept = twins.iter().find(|twin| !twin.was_folded);
    let body = |twin: &Subprogram| {
        let mut body = Body::new(twin.declaration.name.clone(), 0);
        body.was_folded = twin.was_folded;
        // A dropped function has lost the addresses of its inlined calls. Those of the kept twin
        // serve if the two are built alike.
        let callers = |it: &Subprogram| Vec::from_iter(it.inlinees.iter().map(|it| it.caller));
        let is_alike = |kept: &&Subprogram| callers(kept) == callers(twin);
        let has_addresses = !twin.was_folded || twin.inlinees.is_empty();
        if let Some(model) = if has_addresses { Some(twin) } else { kept.filter(is_alike) } {
            add_points(&mut body, twin, model, instructions, encoding);
        }
        body
    };
    twins.iter().map(body).collect()
}

/// `model` has the addresses of the inlined calls.
fn add_points(
    body: &mut Body,
    subprogram: &Subprogram,
    model: &Subprogram,
    instructions: &[Instruction],
    encoding: Encoding,
) {
    let locate = |position: Position, function: &Declaration| {
        let (discriminator, copies) = encoding.decode(position.discriminator);
        let offset = position.line.wrapping_sub(function.line) as u16;
        (Location::new(offset.into(), discriminator), copies)
    };
    let outermost = (ScopeId::OUTERMOST, &subprogram.declaration);
    let (mut scopes, mut owners) = (Vec::new(), vec![outermost; instructions.len()]);
    for (inlinee, placed) in subprogram.inlinees.iter().zip(&model.inlinees) {
        let (parent, caller) = inlinee.caller.map_or(outermost, |index| scopes[index]);
        let scope = body.inlinee(parent, locate(inlinee.call, caller).0, &inlinee.callee.name, 0);
        scopes.push((scope, &inlinee.callee));
        for range in &placed.ranges {
            let index = |address| instructions.partition_point(|it| it.address < address);
            owners[index(range.start)..index(range.end.max(range.start))]
                .fill((scope, &inlinee.callee));
        }
    }
    for (instruction, (scope, function)) in instructions.iter().zip(owners) {
        let (address, rows) = (instruction.address, &subprogram.rows);
        if let Some(&(_, position)) = rows[..rows.partition_point(|row| row.0 <= address)].last() {
            let (location, copies) = locate(position, function);
            let role = Role::Instruction { size: instruction.size, copies };
            body.points.push(Point { address, scope, location, role });
        }
    }
}
