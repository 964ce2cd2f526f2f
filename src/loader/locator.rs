//! How a place in the IR becomes a location in the profile: by its line, or by its probe.

use sprof_profile::probe::CallProbe;
use sprof_profile::{Location, Traits};

use crate::llvm::{Call, Position};
use crate::probes::Probe;

#[derive(Clone, Copy)]
pub enum Locator {
    Lines {
        /// Inlined calls are keyed by their whole discriminator, not only by its base.
        flow_sensitive: bool,
        /// So are the counts of instructions.
        raw_discriminators: bool,
    },
    Probes,
}

impl Locator {
    pub fn new(traits: Traits, raw_discriminators: bool) -> Self {
        match traits.probe_based {
            true => Self::Probes,
            false => Self::Lines { flow_sensitive: traits.flow_sensitive, raw_discriminators },
        }
    }

    /// Whether the profile can know of this call at all.
    pub fn can_locate(self, call: Call) -> bool {
        matches!(self, Self::Lines { .. }) || Probe::of(*call).is_some()
    }

    /// The probe whose factor scales the counts of a call.
    pub fn probe<'b, 'a>(self, call: Call<'b, 'a>) -> Option<Probe<'b, 'a>> {
        matches!(self, Self::Probes).then(|| Probe::of(*call))?
    }

    /// Where the count of an instruction's line is.
    pub fn line(self, position: Position) -> Location {
        self.locate(position, matches!(self, Self::Lines { raw_discriminators: true, .. }))
    }

    /// Where the targets and the call-site samples of a call are.
    pub fn call(self, position: Position) -> Location {
        self.locate(position, false)
    }

    /// The same for a call that has been inlined.
    pub fn inlined_call(self, position: Position) -> Location {
        self.locate(position, matches!(self, Self::Lines { flow_sensitive: true, .. }))
    }

    fn locate(self, position: Position, whole_discriminator: bool) -> Location {
        // Profiles have 16 bits for a line offset.
        let offset = position.line_offset & 0xffff;
        match self {
            Self::Probes => Location::new(CallProbe::id_in(position.discriminator), 0),
            _ if whole_discriminator => Location::new(offset, position.discriminator),
            _ => Location::new(offset, position.base_discriminator),
        }
    }
}
