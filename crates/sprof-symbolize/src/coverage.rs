//! Divides the CPU time of a recording between what the profile describes and what it leaves out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sprof_writer::{Coverage, Name, Part, Status};

use crate::binaries::{Binaries, BinaryId, Place};
use crate::binary::{self, FunctionId, Unfit};
use crate::counts::{Counts, Spent};
use crate::profile::attribute::Loss;

/// How many functions of a part are named.
const NAMED_FUNCTIONS: usize = 5;

/// Code that is left out as a whole.
pub struct LeftOut {
    /// Missing for code that the program generates.
    pub binary: Option<(PathBuf, Unfit)>,
    /// Of the time outside the kernel.
    pub share: f64,
}

pub struct Accountant<'a> {
    pub counts: &'a Counts,
    pub binaries: &'a Binaries,
    /// The binaries that turned out to be unfit only once they had samples.
    pub rejected: &'a BTreeMap<BinaryId, Unfit>,
    pub losses: &'a BTreeMap<(BinaryId, FunctionId), Loss>,
}

/// The seconds of a part, by the symbol of the function that is left out.
type Seconds<'a> = BTreeMap<Option<&'a Name>, f64>;

impl<'a> Accountant<'a> {
    pub fn coverage(&self) -> Coverage {
        let mut parts = BTreeMap::<(Status, Option<BinaryId>), Seconds>::new();
        for (&spent, time) in &self.counts.times {
            for (status, symbol, share) in self.shares(spent) {
                let seconds = parts.entry((status, spent.binary())).or_default();
                *seconds.entry(symbol).or_default() += share * time.as_secs_f64();
            }
        }
        Coverage::new(parts.into_iter().map(|((status, binary), seconds)| Part {
            status,
            seconds: seconds.values().sum(),
            binary: binary.map(|id| file_name(&self.binaries[id].path)),
            functions: busiest(seconds),
        }))
    }

    fn shares(&self, spent: Spent) -> Vec<(Status, Option<&'a Name>, f64)> {
        let status = match spent {
            Spent::Kernel => Status::Kernel,
            Spent::Generated => Status::Generated,
            Spent::NotStopped(_) => Status::NotStopped,
            Spent::In(id) => self.reason(id).map_or(Status::Profiled, |it| it.status()),
            Spent::At(place) => match (self.reason(place.binary), self.loss(place)) {
                (Some(reason), _) => reason.status(),
                (None, Some((Loss { status, share }, symbol))) => {
                    return vec![(status, symbol, share), (Status::Profiled, None, 1.0 - share)];
                }
                (None, None) => Status::Profiled,
            },
        };
        vec![(status, None, 1.0)]
    }

    fn loss(&self, place: Place) -> Option<(Loss, Option<&'a Name>)> {
        let functions = &self.binaries.profiled(place.binary)?.functions;
        let function = functions.at(place.address)?;
        let loss = *self.losses.get(&(place.binary, function))?;
        // No one name is right for folded code.
        Some((loss, functions[function].symbols.first().filter(|_| loss.status != Status::Folded)))
    }

    /// Why the whole binary is left out, if it is.
    fn reason(&self, id: BinaryId) -> Option<Unfit> {
        let entry = &self.binaries[id];
        Some(match entry.binary.as_ref().err().or(self.rejected.get(&id))? {
            // Nobody is going to rebuild the shell that started the program.
            Unfit::NoLineTables if binary::is_in_system(&entry.path) => Unfit::System,
            reason => reason.clone(),
        })
    }

    /// Generated code, and every unfit binary that was seen. The largest share comes first.
    pub fn left_out(&self) -> Vec<LeftOut> {
        let mut seconds = BTreeMap::<Option<BinaryId>, f64>::new();
        for (spent, time) in self.counts.times.iter().filter(|it| *it.0 != Spent::Kernel) {
            *seconds.entry(spent.binary()).or_default() += time.as_secs_f64();
        }
        let total = seconds.values().sum::<f64>().max(f64::MIN_POSITIVE);
        let share = |id| seconds.get(&id).map_or(0.0, |seconds| seconds / total);
        let unfit = self.binaries.iter().filter_map(|(id, entry)| {
            let binary = Some((entry.path.clone(), self.reason(id)?));
            Some(LeftOut { binary, share: share(Some(id)) })
        });
        let mut all = Vec::from_iter(unfit.chain([LeftOut { binary: None, share: share(None) }]));
        all.sort_by(|a, b| b.share.total_cmp(&a.share));
        all
    }

    pub fn has_fit_binary(&self) -> bool {
        self.binaries.iter().any(|(id, _)| self.reason(id).is_none())
    }
}

/// A profile is committed and shared, so it names no folder of this machine.
fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(" (deleted)").to_owned()
}

fn busiest(seconds: Seconds) -> Vec<String> {
    let mut named = Vec::from_iter(seconds.into_iter().filter_map(|it| Some((it.0?, it.1))));
    named.sort_by(|a, b| b.1.total_cmp(&a.1));
    let symbols = named.into_iter().take(NAMED_FUNCTIONS);
    symbols.map(|(symbol, _)| String::from_utf8_lossy(symbol).into_owned()).collect()
}
