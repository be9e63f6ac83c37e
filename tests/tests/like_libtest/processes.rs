//! Tests that start children, fork and handle signals.

use tests::has_program;

use crate::comparison::{Input, RUNS};
use crate::trial::Trial;

#[test]
fn a_test_can_start_its_own_binary() {
    Input::module("own_binary").expect_green();
}

#[test]
fn a_forked_child_can_print_exit_and_die() {
    Input::module("forks").expect_green();
}

#[test]
fn wait_and_sigchld_see_only_the_tests_children() {
    Input::module("reaping").expect_green();
}

#[test]
fn sigpipe_is_ignored() {
    Input::module("broken_pipe").expect_green();
}

#[test]
fn a_child_inherits_no_descriptor_or_signal_mask_of_the_harness() {
    let record = Input::module("inheritance").expect_green().record;
    assert!(record.starts_with("0\n1\n") && record.contains("SigIgn"), "{record}");
}

#[test]
fn a_test_can_signal_its_process_group() {
    Input::module("group_signal").env("OWN_PROCESS_GROUP", 1).expect_green();
}

#[test]
fn an_interactive_shell_ends_when_the_run_has_a_terminal() {
    if has_program("script") && has_program("bash") {
        let input = Input::module("interactive_shell");
        let in_terminal = ["-c", r#"exec script -qec "'$0' $*" /dev/null"#];
        for harness in RUNS {
            let report = input.run_with(harness, |command| {
                *command = Trial::through("sh", &in_terminal, command);
            });
            report.run.expect_code(0).expect_text("1 passed; 0 failed");
        }
    }
}
