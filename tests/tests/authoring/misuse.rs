//! Each mistake that the macros or the compiler can see, with its message and the token it blames.

use tests::Scratch;

/// A line of source, in which `→` comes before the token at fault, and part of the message.
type Mistake = (&'static str, &'static str);

const SEEN_BY_MACROS: &[Mistake] = &[
    ("#[test_case(→xfial)] fn f() {}", "unknown annotation `xfial`; did you mean `xfail`?"),
    ("#[test_case(→banana)] fn f() {}", "unknown annotation `banana`; expected one of `xfail`, "),
    ("#[test_case(→1, 2)] fn f() {}", "expected one of `xfail`"),
    ("#[test_case(wip, →wip)] fn f() {}", "`wip` is given twice"),
    ("#[test_case(skip →=)] fn f() {}", "expected a value after `skip =`"),
    ("#[test_case(wip →isolate)] fn f() {}", "is a `,` or `=` missing?"),
    ("#[test_case(→isolate = true)] fn f() {}", "`isolate` takes no value"),
    ("#[test_case(flaky(→retry = 3))] fn f() {}", "did you mean `retries`?"),
    ("#[test_case(skip(→when))] fn f() {}", "expected `when = cfg!(windows)`"),
    ("#[test_case(time(→cpu_mx = \"1s\"))] fn f() {}", "did you mean `cpu_max`?"),
    ("#[test_case(→time = \"1s\")] fn f() {}", "expected `time(cpu_max = "),
    (
        "#[test_case(time(→cpu_min = \"2s\", cpu_max = \"1s\"))] fn f() {}",
        "`cpu_min` is more than `cpu_max`",
    ),
    ("#[test_case(timeout = →\"5\")] fn f() {}", "bad duration \"5\""),
    ("#[test_case(timeout = →\"0s\")] fn f() {}", "no test is that quick"),
    ("#[test_case(timeout = →5)] fn f() {}", "expected `timeout = \"1.5s\"`"),
    ("#[test_case(tags(→db))] fn f() {}", "expected a string"),
    ("#[test_case(tags(→\"a,b\"))] fn f() {}", "no comma"),
    ("#[test_case(→serial(\"db\"))] fn f() {}", "expected `serial = \"group\"`"),
    ("#[test_case(serial(max = →0))] fn f() {}", "a number that is 1 or more"),
    ("#[test_case(serial(group = →db))] fn f() {}", "expected a string"),
    ("#[test_case(serial(→mx = 2))] fn f() {}", "did you mean `max`?"),
    ("#[test_case(name = →\" a\")] fn f() {}", "a case's name is one line"),
    (
        "#[test_case(→args(1))] fn f(_: u8, _: u8) {}",
        "wrong number of args: `f` takes exactly 2, and this case gives 1",
    ),
    (
        "#[test_case(→args(1, 2, 3))] fn f(_: u8, _: &u8) {}",
        "takes at most 2, and this case gives 3",
    ),
    (
        "#[test_case(name = \"a\")] #[test_case(name = →\"a\")] fn f() {}",
        "`f` has two cases named `a`",
    ),
    ("#[test_case(args())] #[test_case(name = →\"case_1\")] fn f() {}", "two cases named `case_1`"),
    ("#[test_case(matrix([1], →2))] fn f(_: u8, _: u8) {}", "expected a list of one or more"),
    ("#[test_case(matrix(→[]))] fn f(_: u8) {}", "expected a list of one or more"),
    ("#[test_case(args(1), →matrix([1]))] fn f(_: u8) {}", "an attribute of their own"),
    ("#[test_case(→matrix([1, 2]))] fn f(_: u8, _: u8) {}", "wrong number of args"),
    (
        "#[test_case(→matrix([1,2,3,4,5,6,7], [1,2,3,4,5,6,7], [1,2,3,4,5,6,7], [1,2,3,4,5,6,7], [1,2,3,4,5]))] fn f() {}",
        "over 10000 cases",
    ),
    ("#[test_case(flaky(delay = →\"1\"))] fn f() {}", "bad duration \"1\""),
    ("#[test] #→[should_panic] fn f() -> bool { true }", "must return `()`"),
    ("#[test] #[should_panic(→expect = \"a\")] fn f() {}", "did you mean `expected`?"),
    ("→#[test] struct S;", "a test must be a free function"),
    ("verdicts::defaults!(→args(1));", "only a test function can have parametrised cases"),
    ("→#[verdicts::setup] struct S;", "`#[setup]` goes on a free function"),
    ("#[verdicts::setup(per = →\"wroker\")] fn f() {}", "did you mean `worker`?"),
    ("#[verdicts::setup(env = →\"URL\")] fn f() {}", "`env` needs `per = \"run\"`"),
    ("#[verdicts::setup(per = \"run\", env = →\"A=B\")] fn f() {}", "no environment variable"),
    ("#[verdicts::setup(→lazy = true)] fn f() -> u8 { 1 }", "`lazy` takes no value"),
    ("#[verdicts::setup(lazy)] fn →f() {}", "it must return one"),
    ("#[verdicts::setup(per = \"workspace\")] fn →f() -> Result<(), u8> { Ok(()) }", "must return"),
    ("#[verdicts::teardown(→env = \"URL\")] fn f() {}", "unknown argument `env`"),
    ("#[verdicts::suite] fn →f() {}", "returns a driver"),
];

/// With no arrow, any place on the line will do.
const SEEN_BY_RUSTC: &[Mistake] = &[
    ("#[test_case(args(→\"a\"))] fn f(_: u8) {}", "mismatched types"),
    ("#[test_case(skip = →1)] fn f() {}", "mismatched types"),
    ("#[test] fn f() -> u8 { 1 }", "u8"),
    ("fn f(cx: &verdicts::Context) { cx.subtest(\"\", || 1_u8); }", "a test cannot return `u8`"),
    ("#[verdicts::setup(per = \"run\")] fn f() -> Vec<u8> { vec![] }", "Display"),
    (
        "#[verdicts::setup(per = \"worker\")] fn f() -> std::rc::Rc<u8> { 1.into() }",
        "between threads",
    ),
    ("fn f() { verdicts::assert_close!(1.0, 1.0); }", "a tolerance is needed"),
    ("fn f() { verdicts::assert_close!(1.0, 1.0, \"why\"); }", "a tolerance is needed"),
    ("fn f() { verdicts::assert_close!(1.0, 1.0, →abz = 1.0); }", "`abz`"),
    ("fn f() { verdicts::assert_close!(\"a\", 1.0, abs = 1.0); }", "cannot be compared as numbers"),
    ("fn f() { verdicts::assert_same!(1_u8, &1); }", "`u8` is not a pointer"),
    ("fn f() { verdicts::assert_str_eq!('a', \"a\"); }", "`char` is not a string"),
];

fn expect_errors(name: &str, mistakes: &[Mistake]) {
    let mut source =
        "#[macro_use(test, test_case)] extern crate verdicts as core; verdicts::main!();\n"
            .to_owned();
    for (number, (line, _)) in mistakes.iter().enumerate() {
        source += &format!("mod m{number} {{\n{}\n}}\n", line.replace('→', ""));
    }
    let files = [("tests/wrong.rs", &*source)];
    let package =
        Scratch::package(name, "2024", "[[test]]\nname = 'wrong'\nharness = false", &files);
    let run = package.cargo(&["test", "--no-run", "--message-format=json"]);

    let mut errors = Vec::new();
    for event in run.events().iter().filter(|event| event["message"]["level"] == "error") {
        let spans = event["message"]["spans"].as_array().unwrap();
        let Some(mut span) = spans.iter().find(|span| span["is_primary"] == true) else { continue };
        while !span["file_name"].as_str().unwrap().ends_with("wrong.rs")
            && !span["expansion"].is_null()
        {
            span = &span["expansion"]["span"];
        }
        let [line, column] =
            ["line_start", "column_start"].map(|key| span[key].as_u64().unwrap() as usize);
        errors.push((line, column, event["message"]["message"].as_str().unwrap().to_owned()));
    }
    let mut wrong = String::new();
    for (number, (line, text)) in mistakes.iter().enumerate() {
        let here: Vec<_> = errors.iter().filter(|error| error.0 == 3 * number + 3).collect();
        let is_at_arrow = |column| line.find('→').is_none_or(|at| at + 1 == column);
        if !here.iter().any(|(_, column, message)| is_at_arrow(*column) && message.contains(text)) {
            wrong += &format!("{line}\n    gave {here:?}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}{}", run.stderr);
}

#[test]
fn the_macros_report_all_mistakes_together_each_on_its_token() {
    expect_errors("misused_macros", SEEN_BY_MACROS);
}

#[test]
fn the_compiler_reports_the_rest_on_the_users_own_line() {
    expect_errors("misused_types", SEEN_BY_RUSTC);
}
