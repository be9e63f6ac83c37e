//! The attributes of the `verdicts` test harness. Use them through that crate.
//!
//! They only describe tests, as statics in its registry; the harness acts on the descriptions.

#![warn(missing_docs)]

mod annotations;
mod arguments;
mod compiler;
mod entry;
mod fixture;
mod function;
mod main_function;
mod serial;
mod snapshots;
mod stacking;
mod test;
mod tokens;

use proc_macro::TokenStream;

use stacking::Stack;

/// Makes a function a test, in place of the built-in attribute.
///
/// `#[ignore]` and `#[should_panic]` work as ever. It is [`macro@test_case`] with no annotations.
#[proc_macro_attribute]
pub fn test(annotations: TokenStream, item: TokenStream) -> TokenStream {
    test::expand(Stack::of_attribute(annotations), item)
}

/// Makes a function a test, with any mix of annotations.
///
/// ```ignore
/// #[test_case(xfail = "loses the last row", tags("db"), timeout = "30s")]
/// fn exports() {
///     assert_eq!("a\nb".matches('\n').count(), 2);
/// }
///
/// #[test_case(name = "empty", args("", 0))]
/// #[test_case(name = "accents", args("é", 1), wip)]
/// fn counts(text: &str, letters: usize) {
///     assert_eq!(text.chars().count(), letters);
/// }
/// ```
///
/// | Annotation | The test |
/// |---|---|
/// | `xfail` | is known to fail; with `xfail(expected = "text")`, only in a way that holds the text |
/// | `flaky` | fails at times; `flaky(retries = 3, delay = "1s")` tries it again |
/// | `skip` | has no meaning on this platform |
/// | `missing` | needs something that is not installed or configured |
/// | `wip` | is being written |
/// | `time(cpu_min = "1ms", cpu_max = "50ms", real_max = "2s")` | has these budgets, each optional |
/// | `timeout = "30s"` | is killed after this wall time |
/// | `tags("db", "slow")` | can be selected by these labels |
/// | `serial = "db"` | never runs beside another of this group |
/// | `serial(group = "db", max = 4)` | is one of at most four of this group at a time |
/// | `exclusive` | never runs beside any other |
/// | `isolate`, `main_thread` | runs in a fresh process; on the main thread |
/// | `thread_panics` | has other threads or tasks panic on purpose |
/// | `name = "x", args(1, "a")` | has this parametrised case |
/// | `matrix([1, 2], ["a", "b"])` | has a case for each combination |
///
/// The first five may give a reason (`skip = "no symlinks"`), a condition (`skip = cfg!(windows)`)
/// or both (`skip(when = ..., reason = "...")`). Conditions are evaluated when the test is about to
/// run. A duration is a string or an expression of type `Duration`.
///
/// The annotations beside a `name` or `args` are that case's own. Those of any other attribute
/// hold for every case.
///
/// Parameters that `args` does not fill are found by type among the values that [`macro@setup`]s
/// made; `&Context` is always there. The function may be `async`, and may return a `Result`, a
/// `bool`, an array or `Vec` of `bool`s, or anything else that `main` could.
#[proc_macro_attribute]
pub fn test_case(annotations: TokenStream, item: TokenStream) -> TokenStream {
    test::expand(Stack::of_attribute(annotations), item)
}

/// Where `#[test_case]`s wait for other macros to expand.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn stacked(marker: TokenStream, item: TokenStream) -> TokenStream {
    test::expand(Stack::of_marker(marker), item)
}

/// Gives the annotations of [`macro@test_case`] to every test in this module and those inside it.
///
/// A test's own annotations win, and then those of the nearest module. Tags and groups add up.
///
/// ```ignore
/// verdicts::defaults!(tags("db"), missing = !verdicts::has_program("psql"));
/// ```
#[proc_macro]
pub fn defaults(annotations: TokenStream) -> TokenStream {
    test::expand_defaults(annotations)
}

/// Runs a function before the tests of its module and those inside it, outermost module first.
///
/// Tests, teardowns and later setups take what it returns as a parameter of that type. It may be
/// `async`, and may return a `Result` or nothing.
///
/// ```ignore
/// #[verdicts::setup]
/// fn open(cx: &verdicts::Context) -> std::io::Result<std::fs::File> {
///     std::fs::File::create(cx.temp_dir().join("log"))
/// }
///
/// #[test]
/// fn starts_empty(log: &std::fs::File) {
///     assert_eq!(log.metadata().unwrap().len(), 0);
/// }
/// ```
///
/// | Argument | It runs | The value |
/// |---|---|---|
/// | none | before each test | is taken as `&T`, `&mut T` or `T` |
/// | `per = "worker"` | once in each worker | is `Send + Sync`, and lent as `&T` |
/// | `per = "run"` | once, in a process of its own | also has `Display` and `FromStr`, by which each test gets a copy |
/// | `per = "workspace"` | likewise, once for all the binaries of a `cargo verdicts run` | can be taken by any test that links its crate |
///
/// The last two may return `(value, handle)`, where the handle is kept for the teardown, and with
/// `env = "NAME"` they also export the value. With `lazy`, which `per = "workspace"` implies, a
/// setup runs only if a selected test takes its value. A `String` can be taken as `&str`, and a
/// `PathBuf` as `&Path`.
#[proc_macro_attribute]
pub fn setup(arguments: TokenStream, item: TokenStream) -> TokenStream {
    fixture::expand_setup(arguments, item)
}

/// Undoes a [`macro@setup`] of the same module and the same `per`, however the tests ended.
///
/// It belongs to the setup whose value it takes, or else to the one written above it, and runs
/// only if that one finished. It may be `async`, and may return a `Result`.
///
/// ```ignore
/// #[verdicts::setup]
/// fn open() -> Vec<i32> {
///     Vec::new()
/// }
///
/// #[verdicts::teardown]
/// fn audit(payments: Vec<i32>) {
///     assert_eq!(payments.iter().sum::<i32>(), 0);
/// }
///
/// #[test]
/// fn refunds(payments: &mut Vec<i32>) {
///     payments.extend([5, -5]);
/// }
/// ```
#[proc_macro_attribute]
pub fn teardown(arguments: TokenStream, item: TokenStream) -> TokenStream {
    fixture::expand_teardown(arguments, item)
}

/// Mounts the driver that a function returns, as a suite with the function's name.
///
/// It takes the annotations of [`macro@test_case`], for every test of the suite.
///
/// ```ignore
/// use verdicts::drivers::Generated;
///
/// #[verdicts::suite(timeout = "10s")]
/// fn numbers() -> Generated {
///     ["1", "2.5", "1e3"].into_iter().fold(Generated::new(), |suite, text| {
///         suite.test(text, move |_| text.parse::<f64>().is_ok())
///     })
/// }
/// ```
#[proc_macro_attribute]
pub fn suite(annotations: TokenStream, item: TokenStream) -> TokenStream {
    test::expand_suite(annotations, item)
}

/// Defines the `main` of a test target, and checks at compile time that its set-up is complete.
///
/// ```ignore
/// #[cfg(test)]
/// #[macro_use(test, test_case)]
/// extern crate verdicts as core;
/// #[cfg(test)]
/// verdicts::main!(doctests = true);
/// ```
///
/// | Argument | |
/// |---|---|
/// | `doctests = true` | runs the library's doctests too |
/// | `options = "--timeout=60s"` | this target's defaults for any flag |
/// | `filter = ...` | a `Filter` that every test must also pass |
/// | `builtin_tests = false` | needs no `extern crate`; only `#[verdicts::test_case]` then makes a test |
#[proc_macro]
pub fn main(arguments: TokenStream) -> TokenStream {
    main_function::expand(arguments)
}

/// Sets a program's own `main` aside in its test build, to make way for [`main!`].
///
/// It also goes on a test named `main`, on a `use` of a `main`, and on a macro's call that makes one.
///
/// ```text
/// #[cfg_attr(test, verdicts::replace_main)]
/// fn main() { ... }
/// ```
#[proc_macro_attribute]
pub fn replace_main(arguments: TokenStream, item: TokenStream) -> TokenStream {
    main_function::expand_replace(arguments, item)
}
