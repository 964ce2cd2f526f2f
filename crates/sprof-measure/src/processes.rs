//! The processes that this one has started.

use std::collections::BTreeSet;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use procfs::process::Process;

/// The descendants of `root`, without those in `excluded` and theirs. Any may end meanwhile.
pub fn below(root: i32, excluded: &BTreeSet<i32>) -> Vec<Process> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(id) = pending.pop() {
        let Ok(process) = Process::new(id) else { continue };
        for task in process.tasks().into_iter().flatten().flatten() {
            let children = task.children().into_iter().flatten().map(|child| child as i32);
            pending.extend(children.filter(|child| !excluded.contains(child)));
        }
        found.extend((id != root).then_some(process));
    }
    found
}

/// The processor time of all the children that have been reaped, with that of theirs.
pub(crate) fn reaped_microseconds() -> nix::Result<i64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds())
}
