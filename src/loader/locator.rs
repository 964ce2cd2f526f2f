//! How a place in the IR becomes a location in the profile: by its line, or by its probe.

use std::iter;

use sprof_profile::probe::CallProbe;
use sprof_profile::{Location, Traits};

use crate::llvm::{Call, DebugLocation, Position};
use crate::probes::Probe;
use crate::settings::Settings;

#[derive(Clone, Copy)]
pub enum Locator {
    Lines {
        /// Inlined calls are keyed by their whole discriminator, not only by its base.
        flow_sensitive: bool,
        /// So are the counts of instructions.
        raw_discriminators: bool,
    },
    Probes {
        /// What the front end inlined before there were probes counts as its caller's own code.
        folds_frames: bool,
    },
}

impl Locator {
    pub fn new(traits: Traits, settings: &Settings) -> Self {
        let Settings { raw_discriminators, folds_frames, .. } = *settings;
        match traits.probe_based {
            true => Self::Probes { folds_frames },
            false => Self::Lines { flow_sensitive: traits.flow_sensitive, raw_discriminators },
        }
    }

    /// A location as the profile knows it, without the inlined frames that it cannot have.
    pub fn position(self, location: DebugLocation<'_>) -> Position<'_> {
        let mut position = location.position();
        while let Self::Probes { folds_frames: true } = self
            && let Some(call) = position.inlined_at.map(DebugLocation::position)
            && CallProbe::from_discriminator(call.discriminator).is_none()
        {
            position = Position { discriminator: position.discriminator, ..call };
        }
        position
    }

    /// That position, then each call that it was inlined at, innermost first.
    pub fn frames(self, location: DebugLocation<'_>) -> impl Iterator<Item = Position<'_>> {
        iter::successors(Some(self.position(location)), move |frame| {
            frame.inlined_at.map(|call| self.position(call))
        })
    }

    /// Whether the profile can know of this call at all.
    pub fn can_locate(self, call: Call) -> bool {
        matches!(self, Self::Lines { .. }) || Probe::of(*call).is_some()
    }

    /// The probe whose factor scales the counts of a call.
    pub fn probe<'b, 'a>(self, call: Call<'b, 'a>) -> Option<Probe<'b, 'a>> {
        matches!(self, Self::Probes { .. }).then(|| Probe::of(*call))?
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
            Self::Probes { .. } => Location::new(CallProbe::id_in(position.discriminator), 0),
            _ if whole_discriminator => Location::new(offset, position.discriminator),
            _ => Location::new(offset, position.base_discriminator),
        }
    }
}
