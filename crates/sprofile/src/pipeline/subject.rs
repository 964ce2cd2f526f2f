//! A project, as the steps see it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use sprof_build::project::Built;
use sprof_build::request::Request;
use sprof_measure::{Schedule, Side};

/// The build of a [`Subject`] that a command is to run on.
#[derive(Clone, Copy)]
pub enum Stage {
    Training,
    /// The second training, on an optimized build with labelled blocks.
    Layout,
    /// The baseline is the plain build.
    Trial(Side, Schedule),
}

pub trait Subject: Sync {
    /// A folder for sprof's own files, which no other command uses meanwhile.
    fn folder(&self) -> &Path;
    /// Builds with the flags of `request`, or with none.
    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<Built>;
    /// The shell commands that train it, where the user has given none.
    fn own_training(&self) -> anyhow::Result<Vec<String>>;
    /// Sets a command up to find the programs of that stage's build.
    fn admit(&self, stage: Stage, command: &mut Command) -> anyhow::Result<()>;
    /// Takes the programs and libraries that the training has run.
    fn review_training(&mut self, ran: &BTreeSet<PathBuf>) -> anyhow::Result<()>;
    /// Fails if the plain and the optimized build cannot run at the same time.
    fn check_side_by_side(&self) -> anyhow::Result<()>;
    /// Readies one side for a run. Returns its programs, or the folders that hold them.
    fn prepare(&self, side: Side, schedule: Schedule) -> anyhow::Result<Vec<PathBuf>>;
    /// Called last, whatever happened.
    fn conclude(&mut self, succeeded: bool) -> anyhow::Result<()>;
    /// Tells the user which programs a refusal of the optimized build leaves, and where.
    fn left_after_refusal(&self) -> String;
    /// The optimized programs and libraries that the user will look for.
    fn programs(&self) -> Vec<PathBuf>;
    /// `options` name the profile and the settings.
    fn command_for_later_builds(&self, options: &str) -> String;
}
