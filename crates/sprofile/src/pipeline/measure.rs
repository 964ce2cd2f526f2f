//! `--measure`: times workloads on the plain and the optimized build, and tells what came of it.

use anyhow::anyhow;
use clap::ValueHint;
use sprof_build::child;
use sprof_measure::{
    Clock, Comparison, Input, MissingInput, SamePrograms, Schedule, Side, Trial, Verdict,
};

use super::summary;
use crate::report::page::Gain;
use crate::terminal::{self, Text};

/// Stands for a `--measure` without a command. No argument can hold this character.
const TRAINING: &str = "\0";
/// With a larger error, a slowdown that matters could go unnoticed.
const NOTABLE_ERROR: f64 = 0.03;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Also make a plain build, and time this shell command on both [default: the training]. If it
    /// got slower, exit with status 1 and keep the old profile. May be given several times
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script, num_args = 0..=1, default_missing_value = TRAINING)]
    measure: Vec<String>,

    /// Time both builds at once on one processor, which is far more precise on a busy machine.
    /// Not for a command that writes a file or listens on a port
    #[arg(long, requires = "measure")]
    pub side_by_side: bool,
}

impl Options {
    pub fn is_wanted(&self) -> bool {
        !self.measure.is_empty()
    }

    /// The shell commands to time. `None` is the training.
    pub fn scripts(&self) -> impl Iterator<Item = Option<&str>> {
        self.measure.iter().map(|script| Some(script.as_str()).filter(|&it| it != TRAINING))
    }
}

pub struct Finding {
    workload: String,
    comparison: Comparison,
}

impl Finding {
    /// The baseline of `prepare` is the plain build, and its candidate the optimized one.
    pub fn measure(
        script: Option<&str>,
        prepare: impl Fn(Side) -> anyhow::Result<Trial> + Sync,
        input: &Input,
        schedule: Schedule,
    ) -> anyhow::Result<Self> {
        let workload = script.map_or("the training".into(), |script| format!("`{script}`"));
        let _spinner = terminal::spinner(&format!("Timing {workload}"));
        let prepare = |side| {
            child::check_for_interrupt()?;
            prepare(side)
        };
        let comparison = sprof_measure::compare(prepare, input, schedule)
            .map_err(|error| anyhow!("no verdict on {workload}: {error:#}{}", advice(&error)))?;
        Ok(Self { workload, comparison })
    }

    /// Says why the optimized build is refused, if it is.
    pub fn objection(&self) -> Option<String> {
        let is_slower = self.comparison.ratio.verdict() == Verdict::Slower;
        is_slower.then(|| format!("{} got slower", self.workload))
    }

    /// `compilers` are those of the plain build, if they need to be named.
    pub fn write(&self, text: &mut Text, compilers: Option<&str>) {
        let lines = [self.verdict(compilers), self.evidence()].into_iter().chain(self.caveat());
        summary::row(text, "Workload", &self.workload);
        summary::row(text, "Run time", &Vec::from_iter(lines).join("\n"));
    }

    pub fn describe(&self, compilers: Option<&str>) -> Gain {
        let evidence = self.evidence().replace('\n', "; ");
        Gain {
            verdict: self.verdict(compilers),
            evidence: format!("On {}: {evidence}", self.workload),
        }
    }

    fn verdict(&self, compilers: Option<&str>) -> String {
        let ratio = self.comparison.ratio;
        let change = percent_change(ratio.likeliest).abs();
        let verdict = match ratio.verdict() {
            Verdict::Faster => format!("{change:.1}% less time than the plain build"),
            Verdict::Slower => format!("{change:.1}% more time than the plain build"),
            Verdict::WithinError => "no measurable difference from the plain build".into(),
        };
        verdict + &compilers.map(|it| format!(" (which {it} compiled)")).unwrap_or_default()
    }

    fn evidence(&self) -> String {
        let Comparison { ratio, seconds: [plain, optimized], rounds, clock, schedule } =
            self.comparison;
        let clock = match clock {
            Clock::Cpu => "CPU time",
            Clock::Elapsed => "elapsed time",
            Clock::Server => "the server's CPU time",
        };
        let schedule = match schedule {
            Schedule::InTurn => "in turn",
            Schedule::SideBySide => "side by side",
        };
        let [least, most] = [ratio.least, ratio.most].map(percent_change);
        format!(
            "{optimized:.3} s against {plain:.3} s of {clock}, in {rounds} rounds {schedule}\n\
             99% interval {least:+.1}% to {most:+.1}%"
        )
    }

    fn caveat(&self) -> Option<String> {
        let Comparison { ratio, clock, schedule, .. } = self.comparison;
        let is_vague = ratio.verdict() == Verdict::WithinError && ratio.error() > NOTABLE_ERROR;
        (is_vague && (clock, schedule) == (Clock::Cpu, Schedule::InTurn))
            .then(|| "If it can run twice at once, --side-by-side narrows the interval.".into())
    }
}

fn percent_change(ratio: f64) -> f64 {
    100.0 * (ratio - 1.0)
}

fn advice(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref() {
        Some(SamePrograms::NoneUsed) => {
            "\nHave it run the programs where the build leaves them, not a copy installed elsewhere."
        }
        Some(SamePrograms::Identical) => "\nHave it run a program that the profile changes.",
        None if error.is::<MissingInput>() => {
            "\nPut `< FILE` into the command, or `< /dev/null` if it needs no input."
        }
        None => "",
    }
}
