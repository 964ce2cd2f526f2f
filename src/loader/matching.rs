//! The match stage's dealings with the module: messages, attributes, and the hand-over to a link.
//!
//! The decisions are those of `sprof_matching`.

use bstr::ByteSlice;
use sprof_matching::remapping::Remapper;
use sprof_matching::repair::{self, Scope};
use sprof_matching::{Binding, Match, Matches, NameChange, Records, Survey, handover, stale};
use sprof_settings::Setting;

use super::diagnostics::{self, Failure};
use super::files::Files;
use super::locator::Locator;
use super::survey::Surveyor;
use crate::llvm::mangling::ItaniumCanonicalizer;
use crate::llvm::{Analyses, Phase};
use crate::probes;
use crate::settings::{Inputs, StaleMatching, StaleRefusal};

#[derive(Clone, Copy)]
pub struct MatchStage<'s, 'a> {
    pub inputs: &'s Inputs,
    pub files: &'a Files,
    pub survey: &'s Survey<'a>,
    pub code: Surveyor<'s, 'a>,
    pub phase: Phase,
}

impl<'a> MatchStage<'_, 'a> {
    /// What differs between the module and the profile, within `scope`.
    pub fn find_repairs(self, scope: Scope) -> Result<Matches<'a>, Failure> {
        if scope == Scope::default() {
            return Ok(Matches::default());
        }
        let (module, file) = (self.code.module, &*self.files.profile);
        let find = |scope| {
            repair::find(file, self.survey, &self.code, scope).map_err(|it| self.unreadable(&it))
        };
        let versions = handover::READABLE_METADATA;
        if !self.phase.is_post_link() || !versions.iter().any(|it| module.has_named_metadata(it)) {
            // With LTO, the link will inline across modules again, unless it leaves that to LLVM.
            let is_left_to_llvm = [Setting::AnnotateOnce, Setting::InlineSmallCallees]
                .into_iter()
                .any(|it| self.inputs.improvements[it]);
            let stays_a_call =
                self.phase == Phase::None || (self.phase.is_pre_link() && is_left_to_llvm);
            let inlined_elsewhere = scope.inlined_elsewhere && stays_a_call;
            return find(Scope { inlined_elsewhere, ..scope });
        }
        let (stored, fingerprint) =
            (versions.map(|it| module.blobs(it)).concat(), file.fingerprint());
        let stored = stored.into_iter().filter_map(|blob| Match::decode(blob, fingerprint));
        // The link itself can still make copies of functions.
        Ok(stored.chain(find(scope.by_names_alone())?.iter().cloned()).collect())
    }

    /// All that can be told of how the source has changed, for a report to explain losses by.
    pub fn find_drift(self, repairs: Matches<'a>) -> Result<Matches<'a>, Failure> {
        let done = Scope { inlined_elsewhere: false, ..self.inputs.repairs };
        match self.phase.is_post_link() {
            _ if done == Scope::EXPLANATIONS => Ok(repairs),
            // After a link, code has lost its original shape.
            true => self.find_repairs(Scope::EXPLANATIONS.by_names_alone()),
            false => self.find_repairs(Scope::EXPLANATIONS),
        }
    }

    /// Binds functions by their names, by the certain repairs and by the remapping file.
    pub fn bind(
        self,
        repairs: &Matches<'a>,
        flatten: bool,
    ) -> Result<(Binding<'a>, Records<'a>), Failure> {
        let (module, file) = (self.code.module, &*self.files.profile);
        let certain = repairs.certain();
        let news = || certain.iter().filter(|found| found.needs_handover());
        news().for_each(log_repair);
        let link_annotates =
            self.phase.is_pre_link() && !self.inputs.improvements[Setting::AnnotateOnce];
        if link_annotates && self.inputs.repairs != Scope::default() {
            let fingerprint = file.fingerprint();
            module.append_blobs(handover::METADATA, news().map(|it| it.encode(fingerprint)));
        }

        let mut remapper = self.remapper()?;
        let remapping_is_futile = remapper.take_if(|_| file.traits().md5).is_some();
        let (binding, mut records) = Binding::new(file, self.survey, certain, remapper, flatten)
            .map_err(|error| self.unreadable(&error))?;
        let futile = remapping_is_futile.then(|| diagnostics::FUTILE_REMAPPING.to_owned());
        for warning in records.profile.take_warnings().into_iter().chain(futile) {
            diagnostics::warn_about_profile(module, &self.inputs.profile, &warning);
        }
        Ok((binding, records))
    }

    fn remapper(self) -> Result<Option<Remapper<'a>>, Failure> {
        let file = self.inputs.remapping.as_deref().zip(self.files.remapping.as_deref());
        let remapper = file.map(|(path, rules)| {
            Remapper::new(rules, Box::new(ItaniumCanonicalizer::new()))
                .map_err(|error| diagnostics::bad_remapping(path, &error))
        });
        remapper.transpose()
    }

    pub fn require_probes(self) -> Result<(), Failure> {
        match (self.code.locator, &self.survey.checksums) {
            (Locator::Probes { .. }, None) => Err(diagnostics::missing_probes(self.code.module)),
            _ => Ok(()),
        }
    }

    /// Runs LLVM's stale profile matching, which needs the summary to tell what is hot.
    pub fn match_stale(
        self,
        analyses: Analyses<'a>,
        binding: &mut Binding<'a>,
        Records { profile, .. }: &mut Records<'a>,
        settings: &StaleMatching,
    ) -> Result<(), Failure> {
        let Self { survey, code, .. } = self;
        if let Some(StaleRefusal { hot_cutoff, min_functions, percent, excuses_weak }) =
            settings.refusal
        {
            // A profile that misfits most of the hot code would do more harm than good.
            let is_hot = |total| analyses.is_hot_at_cutoff(hot_cutoff, total);
            let (stale, hot) =
                stale::count_stale_hot_functions(survey, binding, profile, is_hot, excuses_weak);
            if hot >= min_functions.into() && stale * 100 >= hot * u64::from(percent) {
                return Err(diagnostics::mostly_stale(code.module, stale, hot));
            }
        }
        if !settings.options.asks_for_anything() {
            return Ok(());
        }
        let (file, order) = (&self.files.profile, code.functions.eligible_callers_first(analyses));
        let findings = stale::match_functions(
            file,
            (survey, &code),
            &order,
            (binding, profile),
            settings.options,
        )
        .map_err(|error| self.unreadable(&error))?;

        if self.phase == Phase::ThinPreLink {
            for id in findings.checksum_mismatches {
                code.functions[id].add_attribute(probes::MISMATCH_ATTRIBUTE, "");
            }
        }
        if let Some(statistics) = findings.statistics.as_ref().filter(|_| settings.report) {
            eprint!("{}", statistics.report());
        }
        if let Some(statistics) = findings.statistics.as_ref().filter(|_| settings.persist) {
            code.module.append_key_values("llvm.stats", &statistics.key_values());
        }
        Ok(())
    }

    fn unreadable(self, error: &sprof_profile::Error) -> Failure {
        diagnostics::unreadable_profile(&self.inputs.profile, error)
    }
}

fn log_repair(
    Match { symbol, profile_name, name_change, shares, locations, checksum_changed, .. }: &Match,
) {
    for (name, reason) in shares {
        log::debug!("{} also gets the samples of {name} ({reason:?})", symbol.as_bstr());
    }
    if *name_change == NameChange::None && locations.is_none() && !checksum_changed {
        return;
    }
    log::debug!(
        "repair {}: profiled as {profile_name} (name change: {name_change:?}){}",
        symbol.as_bstr(),
        locations.as_ref().map(|map| format!(", moved:{map}")).unwrap_or_default()
    );
}
