//! Matches as bytes, to carry them from a compile to the link.
//!
//! By then optimization has blurred the shape of the code, and functions have been inlined
//! or imported from other modules, so matching could not be repeated.

use serde::{Deserialize, Serialize};
use sprof_profile::{Guid, Location, Name};

use crate::{LocationMap, Match, Matcher, NameChange};

/// The named metadata that holds them. A new encoding needs a new name.
pub const METADATA: &str = "sprof.repairs.v1";

type WireLocation = (u32, u32);

#[derive(Serialize, Deserialize)]
struct WireMatch<'a> {
    /// Of the profile that it is for.
    fingerprint: u64,
    symbol: &'a [u8],
    #[serde(borrow)]
    profile_name: Result<&'a [u8], u64>,
    name_change: NameChange,
    alignment: Option<Vec<(WireLocation, WireLocation)>>,
    checksum_changed: bool,
}

impl<'a> Match<'a> {
    pub fn encode(&self, fingerprint: u64) -> Vec<u8> {
        let pack = |location: Location| (location.offset, location.discriminator);
        let wire = WireMatch {
            fingerprint,
            symbol: self.symbol,
            profile_name: self.profile_name.text().ok_or_else(|| self.profile_name.guid().0),
            name_change: self.name_change,
            alignment: self
                .locations
                .as_ref()
                .map(|map| map.pairs().iter().map(|&(old, new)| (pack(old), pack(new))).collect()),
            checksum_changed: self.checksum_changed,
        };
        postcard::to_allocvec(&wire).expect("plain data always serializes")
    }

    /// None unless the bytes are a match for the profile with this fingerprint.
    pub fn decode(bytes: &'a [u8], fingerprint: u64) -> Option<Self> {
        let wire = postcard::from_bytes::<WireMatch>(bytes)
            .ok()
            .filter(|wire| wire.fingerprint == fingerprint)?;
        let unpack = |(offset, discriminator)| Location { offset, discriminator };
        Some(Self {
            symbol: wire.symbol,
            profile_name: wire
                .profile_name
                .map_or_else(|guid| Name::Hashed(Guid(guid)), Name::Text),
            name_change: wire.name_change,
            is_certain: true,
            matcher: Matcher::Sprof,
            locations: wire.alignment.map(|pairs| {
                LocationMap::alignment(
                    pairs.into_iter().map(|(old, new)| (unpack(old), unpack(new))).collect(),
                )
            }),
            checksum_changed: wire.checksum_changed,
        })
    }
}
