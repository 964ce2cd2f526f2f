//! The options that are Cargo's own.

use std::path::PathBuf;

use anyhow::anyhow;
use cargo_metadata::Artifact;
use clap::ValueHint;

/// Where a workspace and its builds are.
#[derive(clap::Args)]
#[command(next_help_heading = "As for cargo build")]
pub struct Location {
    /// The workspace's Cargo.toml
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    manifest_path: Option<String>,
    /// Build in this folder, below `sprof`
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub target_dir: Option<PathBuf>,
    /// Override a setting of Cargo's configuration, or read one more file of it
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    config: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "As for cargo build")]
pub struct Selection {
    /// Build this package
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Build all packages
    #[arg(long)]
    workspace: bool,
    /// Leave this package out
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<String>,

    /// Build this program
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Build all programs
    #[arg(long)]
    bins: bool,
    /// Build the library
    #[arg(long)]
    lib: bool,
    /// Build this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Build this benchmark
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Build all benchmarks
    #[arg(long)]
    benches: bool,
    /// Build this test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Build all tests
    #[arg(long)]
    tests: bool,

    /// Turn these features on
    #[arg(short = 'F', long, value_name = "LIST")]
    features: Vec<String>,
    /// Turn all features on
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,

    /// What `cargo build` calls --profile [default: release]
    #[arg(long, value_name = "NAME")]
    cargo_profile: Option<String>,
    /// Is the default, but people type it
    #[arg(short, long, hide = true)]
    release: bool,
    /// Build for this target
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    #[command(flatten)]
    pub location: Location,
    /// The format of the compiler's messages
    #[arg(long, value_name = "FORMAT", value_delimiter = ',')]
    message_format: Vec<String>,
    /// Do not print Cargo's progress
    #[arg(short = 'q', long = "quiet")]
    pub is_quiet: bool,
    /// Print more of Cargo's progress
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Run this many jobs at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<String>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Do without the network
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    frozen: bool,
}

fn valued<'v>(name: &str, values: impl IntoIterator<Item = &'v String>) -> Vec<String> {
    values.into_iter().map(|value| format!("--{name}={value}")).collect()
}

fn switch(name: &str, is_on: bool) -> Vec<String> {
    is_on.then(|| format!("--{name}")).into_iter().collect()
}

impl Location {
    pub fn options(&self) -> Vec<String> {
        [valued("manifest-path", &self.manifest_path), valued("config", &self.config)].concat()
    }
}

impl Selection {
    /// Those that say how to build, and not what.
    fn general_options(&self) -> Vec<String> {
        [
            valued("features", &self.features),
            switch("all-features", self.all_features),
            switch("no-default-features", self.no_default_features),
            valued("cargo-profile", &self.cargo_profile),
            valued("target", &self.target),
            self.location.options(),
            valued("jobs", &self.jobs),
            switch("locked", self.locked),
            switch("offline", self.offline),
            switch("frozen", self.frozen),
        ]
        .concat()
    }

    fn with_packages(&self, targets: &[Vec<String>]) -> Vec<String> {
        [
            valued("package", &self.package),
            switch("workspace", self.workspace),
            valued("exclude", &self.exclude),
            targets.concat(),
            self.general_options(),
        ]
        .concat()
    }

    /// The options for what the project ships, as `cargo sprof build` takes them.
    pub fn shipping_options(&self) -> Vec<String> {
        self.with_packages(&[
            valued("bin", &self.bin),
            switch("bins", self.bins),
            switch("lib", self.lib),
        ])
    }

    /// The same, for the user to type.
    pub fn options_to_repeat(&self) -> Vec<String> {
        let folder = self.location.target_dir.as_ref().map(|it| it.to_string_lossy().into_owned());
        [self.shipping_options(), valued("target-dir", &folder)].concat()
    }

    /// With the examples, benchmarks and tests.
    pub fn all_options(&self) -> Vec<String> {
        [self.shipping_options(), valued("example", &self.example), self.benchmarks(), self.tests()]
            .concat()
    }

    fn benchmarks(&self) -> Vec<String> {
        [valued("bench", &self.bench), switch("benches", self.benches)].concat()
    }

    fn tests(&self) -> Vec<String> {
        [valued("test", &self.test), switch("tests", self.tests)].concat()
    }

    /// `None` unless some are chosen.
    pub fn options_for_benchmarks(&self) -> Option<Vec<String>> {
        Some(self.benchmarks()).filter(|it| !it.is_empty()).map(|it| self.with_packages(&[it]))
    }

    pub fn options_for_tests(&self) -> Option<Vec<String>> {
        Some(self.tests()).filter(|it| !it.is_empty()).map(|it| self.with_packages(&[it]))
    }

    pub fn options_for_running(&self, program: &Artifact) -> Vec<String> {
        let kind = if program.target.is_example() { "example" } else { "bin" };
        let own =
            [valued("package", [&program.package_id.repr]), valued(kind, [&program.target.name])];
        [own.concat(), self.general_options()].concat()
    }

    pub fn wants_json(&self) -> bool {
        self.message_format.iter().any(|format| format.starts_with("json"))
    }

    /// sprof needs the messages as JSON. Cargo can still show the compiler's as the user likes them.
    pub fn options_for_messages(&self) -> Vec<String> {
        let format = match &*self.message_format.join(",") {
            "" | "human" => "json-render-diagnostics".to_owned(),
            "short" => "json-render-diagnostics,json-diagnostic-short".to_owned(),
            other => other.to_owned(),
        };
        let verbose = vec!["--verbose".to_owned(); self.verbose.into()];
        [valued("message-format", [&format]), switch("quiet", self.is_quiet), verbose].concat()
    }
}

pub fn mistaken_profile(name: &str) -> anyhow::Error {
    anyhow!(
        "--profile names a recorded profile here: for Cargo's profile, give `--cargo-profile {name}`\n\
         The default is Cargo's release profile."
    )
}

/// Respells the options of `cargo sprof build` for `cargo build`.
pub fn for_cargo(options: &[String]) -> Vec<String> {
    let mut profile = "release";
    let mut respelled = Vec::new();
    for option in options {
        match option.strip_prefix("--cargo-profile=") {
            Some(name) => profile = name,
            None => respelled.push(option.clone()),
        }
    }
    respelled.push(format!("--profile={profile}"));
    respelled
}
