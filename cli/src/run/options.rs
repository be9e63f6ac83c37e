//! The options of `cargo test` that choose and shape a build.

use cargo_metadata::{Metadata, Package, Target};
use clap::{ArgAction, Args};
use verdicts_core::glob::matches_node as matches_glob;
use verdicts_core::model::TargetKind;

#[derive(Args)]
#[command(next_help_heading = "Packages")]
pub struct Packages {
    /// Test this package
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Test every package of the workspace
    #[arg(long, alias = "all")]
    workspace: bool,
    /// Leave this package out of --workspace
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Targets")]
pub struct Targets {
    /// Test the library
    #[arg(long)]
    lib: bool,
    /// Test this program
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Test all programs
    #[arg(long)]
    bins: bool,
    /// Test this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Test all examples
    #[arg(long)]
    examples: bool,
    /// Run this test target
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Test all targets that have `test = true`
    #[arg(long)]
    tests: bool,
    /// Test this benchmark
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Test all benchmarks
    #[arg(long)]
    benches: bool,
    /// Test all targets
    #[arg(long)]
    all_targets: bool,
    /// Run only doctests
    #[arg(long, conflicts_with_all = [
        "lib", "bin", "bins", "example", "examples", "test", "tests", "bench", "benches",
        "all_targets",
    ])]
    pub doc: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Compilation")]
pub struct Compilation {
    /// Turn on these features, separated by commas or spaces
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on all features
    #[arg(long)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long)]
    no_default_features: bool,
    /// Build with the release profile
    #[arg(short, long, conflicts_with = "profile")]
    pub release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Build for this platform; may be repeated
    #[arg(long, value_name = "TRIPLE")]
    pub target: Vec<String>,
    /// Build in this directory
    #[arg(long, value_name = "DIR")]
    pub target_dir: Option<String>,
    /// Compile this many crates at once
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    jobs: Option<String>,
    /// Build even if `rust-version` says not to
    #[arg(long)]
    ignore_rust_version: bool,
    /// Have cargo report how long each crate took to compile
    #[arg(long)]
    timings: bool,
}

/// Those that every cargo command takes.
#[derive(Args)]
#[command(next_help_heading = "Cargo")]
pub struct General {
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<String>,
    /// Override a value of cargo's configuration
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    pub config: Vec<String>,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    locked: bool,
    /// Stay off the network
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    frozen: bool,
    /// Print a character per test, and none of cargo's progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Have cargo say more
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// When cargo colours its output
    #[arg(long, value_name = "WHEN", value_parser = ["auto", "always", "never"])]
    color: Option<String>,
    /// Give cargo an unstable flag
    #[arg(short = 'Z', value_name = "FLAG")]
    unstable: Vec<String>,
}

/// Spells options out again.
fn words(switches: &[(&str, bool)], valued: &[(&str, &[String])]) -> Vec<String> {
    let mut words: Vec<String> = switches.iter().filter(|it| it.1).map(|it| it.0.into()).collect();
    for &(option, values) in valued {
        words.extend(values.iter().flat_map(|value| [option.into(), value.clone()]));
    }
    words
}

impl Packages {
    pub fn words(&self) -> Vec<String> {
        words(
            &[("--workspace", self.workspace)],
            &[("-p", &self.package), ("--exclude", &self.exclude)],
        )
    }

    /// Whether cargo tests this member of the workspace.
    pub fn selects(&self, package: &Package, metadata: &Metadata) -> bool {
        let named = |specs: &[String]| specs.iter().any(|spec| is_named(package, spec));
        if self.workspace {
            !named(&self.exclude)
        } else if self.package.is_empty() && metadata.workspace_default_members.is_missing() {
            // Cargo before 1.71 does not say. It takes the package that it is started in, or all.
            let here = std::env::current_dir().unwrap_or_default();
            let find = |folder: &std::path::Path| {
                metadata.packages.iter().find(|it| it.manifest_path == folder.join("Cargo.toml"))
            };
            here.ancestors().find_map(find).is_none_or(|current| current.id == package.id)
        } else if self.package.is_empty() {
            metadata.workspace_default_members.contains(&package.id)
        } else {
            named(&self.package)
        }
    }
}

/// Cargo has already refused any spec that is ambiguous, so the version can be passed over.
fn is_named(package: &Package, spec: &str) -> bool {
    match spec.split_once("://") {
        Some((_, place)) => {
            let id = package.id.repr.split_once("://").map_or("", |(_, place)| place);
            id.split('#').next() == place.split('#').next()
        }
        None => matches_glob(spec.split(['@', ':']).next().unwrap_or(spec), &package.name),
    }
}

impl Targets {
    pub fn words(&self) -> Vec<String> {
        let switches = [
            ("--lib", self.lib),
            ("--bins", self.bins),
            ("--examples", self.examples),
            ("--tests", self.tests),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
            ("--doc", self.doc),
        ];
        let named = [
            ("--bin", &self.bin[..]),
            ("--example", &self.example),
            ("--test", &self.test),
            ("--bench", &self.bench),
        ];
        words(&switches, &named)
    }

    pub fn is_default(&self) -> bool {
        self.words().is_empty()
    }

    /// For `cargo test --no-run`, which refuses `--doc`. A converted library runs its own doctests.
    pub fn words_for_test(&self) -> Vec<String> {
        if self.doc { vec!["--lib".into()] } else { self.words() }
    }

    /// For `cargo build`, to which `--lib` and `--bin` mean no tests. It may build too much.
    pub fn words_for_build(&self) -> Vec<String> {
        let unit_tests = self.lib || self.doc || self.bins || !self.bin.is_empty();
        let examples = self.examples || !self.example.is_empty();
        let switches = [
            ("--tests", self.tests || unit_tests || examples || self.is_default()),
            ("--examples", self.is_default()),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
        ];
        words(&switches, &[("--test", &self.test), ("--bench", &self.bench)])
    }

    /// Whether cargo would test this target, given the features that it requires.
    pub fn selects(&self, target: &Target, kind: TargetKind) -> bool {
        let named = |names: &[String]| names.iter().any(|name| matches_glob(name, &target.name));
        let chosen = match kind {
            TargetKind::Lib => self.lib || self.doc || self.benches,
            TargetKind::Bin => self.bins || self.benches || named(&self.bin),
            TargetKind::Test => named(&self.test),
            TargetKind::Bench => self.benches || named(&self.bench),
            TargetKind::Example => self.examples || named(&self.example),
        };
        chosen
            || (target.test && (self.tests || self.all_targets || self.is_default()))
            || (self.all_targets && matches!(kind, TargetKind::Bench | TargetKind::Example))
    }
}

impl Compilation {
    pub fn words(&self) -> Vec<String> {
        let switches = [
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--release", self.release),
            ("--ignore-rust-version", self.ignore_rust_version),
            ("--timings", self.timings),
        ];
        let valued = [
            ("--features", &self.features[..]),
            ("--profile", self.profile.as_slice()),
            ("--target", &self.target[..]),
            ("--target-dir", self.target_dir.as_slice()),
            ("--jobs", self.jobs.as_slice()),
        ];
        words(&switches, &valued)
    }

    /// The features that these options turn on in a package. Its dependents may add more.
    pub fn features_of<'a>(&'a self, package: &'a Package) -> Vec<&'a str> {
        if self.all_features {
            return package.features.keys().map(String::as_str).collect();
        }
        let given = self.features.iter().flat_map(|list| list.split([',', ' ']));
        let own = |feature: &'a str| feature.strip_prefix(&**package.name)?.strip_prefix('/');
        let mut waiting: Vec<&str> = given.map(|feature| own(feature).unwrap_or(feature)).collect();
        waiting.extend((!self.no_default_features).then_some("default"));
        let mut on = Vec::new();
        while let Some(feature) = waiting.pop() {
            if !on.contains(&feature) {
                on.push(feature);
                waiting.extend(package.features.get(feature).into_iter().flatten().map(|it| &**it));
            }
        }
        on
    }
}

impl General {
    pub fn words(&self) -> Vec<String> {
        let switches = [
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--frozen", self.frozen),
            ("--quiet", self.quiet),
            ("--verbose", self.verbose > 0),
            ("--verbose", self.verbose > 1),
        ];
        let valued = [
            ("--manifest-path", self.manifest_path.as_slice()),
            ("--config", &self.config),
            ("--color", self.color.as_slice()),
            ("-Z", &self.unstable),
        ];
        words(&switches, &valued)
    }
}
