//! The options that are Cargo's own.

use std::path::PathBuf;

use clap::ValueHint;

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
    /// The workspace's Cargo.toml
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub manifest_path: Option<PathBuf>,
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

impl Selection {
    /// The options for what the project ships, as `cargo sprof build` takes them.
    pub fn shipping_options(&self) -> Vec<String> {
        let manifest = self.manifest_path.as_ref().map(|it| it.to_string_lossy().into_owned());
        [
            valued("package", &self.package),
            switch("workspace", self.workspace),
            valued("exclude", &self.exclude),
            valued("bin", &self.bin),
            switch("bins", self.bins),
            switch("lib", self.lib),
            valued("features", &self.features),
            switch("all-features", self.all_features),
            switch("no-default-features", self.no_default_features),
            valued("cargo-profile", &self.cargo_profile),
            valued("target", &self.target),
            valued("manifest-path", &manifest),
            valued("jobs", &self.jobs),
            switch("locked", self.locked),
            switch("offline", self.offline),
            switch("frozen", self.frozen),
        ]
        .concat()
    }

    /// With the examples, benchmarks and tests.
    pub fn all_options(&self) -> Vec<String> {
        [
            self.shipping_options(),
            valued("example", &self.example),
            valued("bench", &self.bench),
            switch("benches", self.benches),
            valued("test", &self.test),
            switch("tests", self.tests),
        ]
        .concat()
    }

    pub fn has_benchmarks(&self) -> bool {
        self.benches || !self.bench.is_empty()
    }

    pub fn has_tests(&self) -> bool {
        self.tests || !self.test.is_empty()
    }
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
