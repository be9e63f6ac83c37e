//! A run with no report and no history, by which `--diagnose` learns one test's result.

use super::results::Results;
use super::{Binary, PreparedRun, Supervisor};
use crate::event::Stop;
use crate::leak::keep_reachable;
use crate::model::{Test, Verdict};
use crate::options::RunOptions;
use crate::report::Reports;
use crate::suites::entry_key;

/// Runs `tests` in their order, in new processes and with no retries, and gives the result of the
/// one at `subject`.
pub fn trial(
    supervisor: &mut Supervisor,
    originals: &[Binary],
    tests: Vec<Test>,
    subject: usize,
    threads: usize,
) -> Result<Verdict, Stop> {
    let mut binaries = Vec::new();
    for (index, original) in originals.iter().enumerate() {
        let mut binary = Binary {
            program: original.program.clone(),
            policy: original.policy.clone(),
            lock_dir: original.lock_dir.clone(),
            handling: original.handling.clone(),
            decided: Vec::new(),
            run_setups: original.run_setups.clone(),
            pending_history: None,
            has_constructors: false,
            ..*original
        };
        binary.run_setups.retain(|setup| {
            let uses = |it: &Test| {
                entry_key(it.source, it.key).is_some_and(|key| setup.users.contains(&key))
            };
            tests.iter().any(|it| it.target as usize == index && uses(it))
        });
        let libtest = &mut binary.program.config.settings.libtest;
        (libtest.threads, libtest.fail_fast) =
            (Some(if binary.single { 1 } else { threads }), false);
        binaries.push(binary);
    }
    let (tests, options) = (keep_reachable(tests.leak()), RunOptions::default());
    let mut results = Results::new(tests, &mut binaries, Reports::none(), &options, threads, 0);
    results.subject = Some((subject, None));
    PreparedRun { options, binaries, expected: Vec::new(), workers: threads }
        .in_workers(&mut results, supervisor);
    match (supervisor.stop(), results.subject) {
        (Some(stop), _) => Err(stop),
        (None, Some((_, Some(verdict)))) => Ok(verdict),
        (None, _) => Err(Stop::Broken),
    }
}
