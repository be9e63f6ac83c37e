//! Tests share one process: its statics, hooks, threads, variables and directory.

use crate::comparison::Input;

#[test]
fn a_counter_outlives_a_change_of_the_environment() {
    Input::module("counter").expect_green();
}

#[test]
fn a_variable_that_is_exported_once_stays() {
    Input::module("exported_once").expect_green();
}

#[test]
fn serial_holds_on_a_helper_and_under_an_alias() {
    Input::module("serial").expect_green();
}

#[test]
fn a_server_in_a_static_starts_once() {
    Input::module("server").expect_green();
}

#[test]
fn the_directory_variables_and_umask_are_shared() {
    Input::module("process_state").expect_green();
}

#[test]
fn as_many_tests_run_at_once_as_there_are_threads() {
    Input::module("barrier").expect_green();
}

#[test]
fn the_global_allocator_is_shared() {
    Input::module("allocator").expect_green();
}

#[test]
fn a_thread_may_run_until_the_exit() {
    Input::module("running_thread").expect_green();
}

#[test]
fn a_panic_hook_that_is_installed_once_stays() {
    Input::module("hook_once").expect_failures(&["hook_once::c_fails"]);
}

#[test]
fn a_poisoned_mutex_stays_poisoned() {
    Input::module("poison").expect_failures(&["poison::a_fails", "poison::b_fails_too"]);
}

#[test]
fn a_global_logger_is_installed_once() {
    assert_eq!(Input::module("logger").expect_failures(&["logger::b_fails"]).record, "logged\n");
}

#[test]
fn one_thread_runs_tests_in_the_order_of_their_names() {
    let input = Input::module("order").env("RUST_TEST_THREADS", 1);
    let report = input.expect_failures(&["order::b_fails"]);
    assert_eq!(report.record, "order::a_quick\norder::b_fails\norder::c_slow\n");
}

#[test]
fn rust_min_stack_sizes_a_tests_thread() {
    Input::module("stack").env("RUST_MIN_STACK", 64 << 20).expect_green();
}

#[test]
fn an_abort_on_a_leftover_thread_fails_the_run() {
    Input::module("late_abort").expect_death(None);
}
