//! Builds `std_hooks.rs`, which gives each test's threads their own output, as libtest does.
//!
//! It needs two unstable functions of std, so it is a crate of its own: `RUSTC_BOOTSTRAP` is set for
//! that one call of rustc, and for no other code. If the call fails, verdicts does without.
//!
//! It also notes whether the compiler is a nightly one, which alone accepts `#[bench]`.

use std::env;
use std::process::{Command, Stdio};

fn main() {
    println!("cargo::rustc-check-cfg=cfg(std_hooks)");
    println!("cargo::rerun-if-changed=std_hooks.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(nightly)");
    let version = Command::new(variable("RUSTC")).arg("-V").output().map(|it| it.stdout);
    let version = String::from_utf8(version.unwrap_or_default()).unwrap_or_default();
    if version.contains("-nightly") || version.contains("-dev") {
        println!("cargo::rustc-cfg=nightly");
    }
    if variable("RUSTC_BOOTSTRAP") == "-1" {
        // Asked only here: editors set the variable to 1, and must not cause a rebuild by that.
        return println!("cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP");
    }
    let (folder, flags) = (variable("OUT_DIR"), variable("CARGO_ENCODED_RUSTFLAGS"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.env("RUSTC_BOOTSTRAP", "1").stderr(Stdio::null());
    rustc.args(["std_hooks.rs", "--crate-name=verdicts_std_hooks", "--crate-type=rlib"]);
    rustc.args(["--edition=2021", "--cap-lints=allow", "-Copt-level=1"]);
    rustc.args(["--out-dir", &folder, "--target", &variable("TARGET")]);
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    // Miri has a std of its own.
    if env::var_os("CARGO_CFG_MIRI").is_none() && rustc.status().is_ok_and(|it| it.success()) {
        println!("cargo::rustc-link-search={folder}");
        println!("cargo::rustc-cfg=std_hooks");
    }
}
