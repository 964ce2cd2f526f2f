//! Matches as bytes, to carry them from a compile to the link.
//!
//! By then optimization has blurred the shape of the code, and functions have been inlined
//! or imported from other modules, so matching could not be repeated.

use serde::{Deserialize, Serialize};
use sprof_profile::{Guid, Location, Name};

use crate::{LocationMap, Match, Matcher, NameChange};

/// The named metadata that holds them. A new encoding needs a new name.
pub const METADATA: &str = "sprof.repairs.v2";

/// Version 1 has fewer kinds of name change, and ends before the shares.
pub const READABLE_METADATA: [&str; 2] = [METADATA, "sprof.repairs.v1"];

type WireLocation = (u32, u32);
type WireName<'a> = Result<&'a [u8], u64>;

#[derive(Serialize, Deserialize)]
struct WireMatch<'a> {
    /// Of the profile that it is for.
    fingerprint: u64,
    symbol: &'a [u8],
    #[serde(borrow)]
    profile_name: WireName<'a>,
    name_change: NameChange,
    alignment: Option<Vec<(WireLocation, WireLocation)>>,
    checksum_changed: bool,
}

impl<'a> Match<'a> {
    /// Whether a link would not find all this by itself.
    pub fn needs_handover(&self) -> bool {
        self.name_change != NameChange::CutAtDot
            || self.locations.is_some()
            || self.checksum_changed
    }

    pub fn encode(&self, fingerprint: u64) -> Vec<u8> {
        let location = |location: Location| (location.offset, location.discriminator);
        let pairs = |map: &LocationMap| {
            map.pairs().iter().map(|&(old, new)| (location(old), location(new))).collect()
        };
        let name = |name: Name<'a>| name.text().ok_or_else(|| name.guid().0);
        let wire = WireMatch {
            fingerprint,
            symbol: self.symbol,
            profile_name: name(self.profile_name),
            name_change: self.name_change,
            alignment: self.locations.as_ref().map(pairs),
            checksum_changed: self.checksum_changed,
        };
        let shares = Vec::from_iter(self.shares.iter().map(|&(it, reason)| (name(it), reason)));
        postcard::to_allocvec(&(wire, shares)).expect("plain data always serializes")
    }

    /// None unless the bytes are a match for the profile with this fingerprint.
    pub fn decode(bytes: &'a [u8], fingerprint: u64) -> Option<Self> {
        let (wire, rest) = postcard::take_from_bytes::<WireMatch>(bytes).ok()?;
        let shares: Vec<(WireName, NameChange)> =
            if rest.is_empty() { Vec::new() } else { postcard::from_bytes(rest).ok()? };
        let location = |(offset, discriminator)| Location { offset, discriminator };
        let map = |pairs: Vec<_>| {
            LocationMap::alignment(
                pairs.into_iter().map(|(a, b)| (location(a), location(b))).collect(),
            )
        };
        let name =
            |name: WireName<'a>| name.map_or_else(|guid| Name::Hashed(Guid(guid)), Name::Text);
        (wire.fingerprint == fingerprint).then(|| Self {
            symbol: wire.symbol,
            profile_name: name(wire.profile_name),
            name_change: wire.name_change,
            shares: shares.into_iter().map(|(it, reason)| (name(it), reason)).collect(),
            locations: wire.alignment.map(map),
            checksum_changed: wire.checksum_changed,
            is_certain: true,
            matcher: Matcher::Sprof,
        })
    }
}
