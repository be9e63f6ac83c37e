//! Plays whole runs against simulated workers, in simulated time.

use std::time::Duration;

use super::*;
use crate::driver::Batching;
use crate::model::{Annotations, Policy, Source, Test};

#[derive(Clone, Copy, Debug)]
struct Span {
    rank: usize,
    start: u64,
    end: u64,
}

struct Suite {
    tests: Vec<Test>,
    milliseconds: Vec<u64>,
    single: Vec<bool>,
    shares: bool,
}

/// For binaries whose tests have private workers.
fn planner<'a>(
    workers: usize,
    single: &'a [bool],
    handling: &'a dyn Fn(&Test) -> Handling,
) -> Planner<'a> {
    Planner {
        workers,
        policies: vec![Policy::default(); single.len()].leak(),
        single,
        shares: vec![false; single.len()].leak(),
        binaries: Vec::from_iter(0..single.len()).leak(),
        queue_of: &|test| test.target as usize,
        handling,
        expected: &[],
        isolate: false,
        fail_fast: false,
        protect_coverage: false,
    }
}

fn batched(batching: Batching) -> Handling {
    Handling { batching, is_external: false }
}

fn one_queue(ranks: Vec<usize>, placement: Placement) -> Vec<PlannedQueue> {
    vec![PlannedQueue { binary: 0, placement, ranks }]
}

impl Suite {
    fn arranged(mut tests: Vec<Test>, times: &[u64], single: Vec<bool>, workers: usize) -> Self {
        let mut expected = times.iter().map(|&time| Some(Duration::from_millis(time))).collect();
        if workers > 1 {
            arrange(&mut tests, &mut expected, Order::LongestFirst { single: &single, workers });
        }
        let milliseconds = expected.iter().map(|time| time.unwrap().as_millis() as u64).collect();
        Self { tests, milliseconds, single, shares: false }
    }

    fn random(random: &mut fastrand::Rng, workers: usize) -> Self {
        let binaries = random.usize(1..4);
        let count = random.usize(0..60);
        let tests = (0..count).map(|index| {
            let mut annotations = Annotations::new();
            for group in ["a", "b", "c"] {
                if random.u8(..if group == "a" { 2 } else { 7 }) == 0 {
                    annotations = annotations.serial_max(group, random.usize(1..4));
                }
            }
            annotations.exclusive = random.u8(..15) == 0;
            annotations.isolate = random.u8(..15) == 0;
            let mounted = workers > 1 && random.u8(..4) == 0;
            Test {
                annotations: annotations.leak(),
                target: (index * binaries / count) as u32,
                source: if mounted { Source::Suite(0) } else { Source::Native },
                ..Test::named(format!("suite::test_{index}"))
            }
        });
        let tests: Vec<Test> = tests.collect();
        let times: Vec<u64> =
            (0..count).map(|_| 1 + (random.u64(..500) >> random.u8(..9))).collect();
        let single = (0..binaries).map(|_| random.u8(..4) == 0).collect();
        Self { shares: random.bool(), ..Self::arranged(tests, &times, single, workers) }
    }

    fn play(&self, workers: usize) -> Vec<Span> {
        let expected: Vec<_> =
            self.milliseconds.iter().map(|&time| Some(Duration::from_millis(time))).collect();
        let shares = &vec![self.shares; self.single.len()];
        let plan = Planner {
            expected: &expected,
            shares,
            ..planner(workers, &self.single, &|_| batched(Batching::Split))
        }
        .plan(&self.tests, &(0..self.tests.len()).collect::<Vec<_>>());
        let mut claimed = vec![0; plan.queues.len()];
        let mut schedule = Schedule::new(plan.queues, plan.jobs, &plan.groups, workers);
        let (mut spans, mut now) = (Vec::new(), 0);
        // Each with when it is next free, and how many tests of its job it has begun.
        let mut busy: Vec<(Work, u64, usize)> = Vec::new();
        for step in 0.. {
            assert!(step < 10_000, "the run never ends");
            for binary in 0..self.single.len() {
                if schedule.is_shared_work_done(binary) {
                    schedule.end_shared(binary);
                }
            }
            while let Some(work) = schedule.next() {
                busy.push((work, now, 0));
            }
            assert!(busy.len() <= workers);
            let Some(turn) = (0..busy.len()).min_by_key(|&index| busy[index].1) else { break };
            let (work, free_at, begun) = &mut busy[turn];
            now = *free_at;
            let next = match work {
                Work::Run(job) => job.tests.get(*begun).copied(),
                Work::Claim { queue, .. } if claimed[*queue] < schedule.limit(*queue) => {
                    claimed[*queue] += 1;
                    schedule.advance(*queue, claimed[*queue]);
                    Some(schedule.ranks(*queue)[claimed[*queue] - 1])
                }
                Work::Claim { .. } => None,
            };
            if let Some(rank) = next {
                assert_eq!(work.queue(), self.tests[rank].target as usize);
                if self.tests[rank].annotations.isolate {
                    assert!(
                        matches!(work, Work::Run(job) if job.placement == Placement::Fresh && job.tests == [rank])
                    );
                }
                schedule.arrive(work);
                *begun += 1;
                *free_at = now + self.milliseconds[rank];
                spans.push(Span { rank, start: now, end: *free_at });
            } else {
                schedule.end(work);
                busy.swap_remove(turn);
            }
        }
        assert!((0..self.single.len()).all(|binary| schedule.is_finished(binary)));
        spans
    }
}

#[test]
fn every_test_runs_once_and_never_beside_one_that_it_excludes() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let workers = random.usize(1..6);
        let suite = Suite::random(&mut random, workers);
        let spans = suite.play(workers);

        let mut ranks: Vec<usize> = spans.iter().map(|span| span.rank).collect();
        if workers > 1 {
            ranks.sort_unstable();
        }
        assert_eq!(ranks, (0..suite.tests.len()).collect::<Vec<_>>(), "seed {seed}");

        for (index, first) in spans.iter().enumerate() {
            for second in spans[index + 1..].iter().filter(|second| second.start < first.end) {
                let (a, b) = (&suite.tests[first.rank], &suite.tests[second.rank]);
                let clash = a.annotations.exclusive
                    || b.annotations.exclusive
                    || (a.target == b.target && suite.single[a.target as usize]);
                assert!(!clash, "seed {seed}: {} ran beside {}", a.name, b.name);
            }
            let running = spans.iter().filter(|it| (it.start..it.end).contains(&first.start));
            let groups: Vec<_> =
                running.flat_map(|it| &suite.tests[it.rank].annotations.serial).collect();
            for (name, max) in &groups {
                let members = groups.iter().filter(|it| it.0 == *name).count();
                assert!(members <= *max, "seed {seed}: {members} of {name} ran at once");
            }
        }
    }
}

fn length_of_run(annotate: impl Fn(usize) -> Annotations, times: &[u64], workers: usize) -> u64 {
    let tests = (0..times.len()).map(|index| Test {
        annotations: annotate(index).leak(),
        ..Test::named(format!("t{index}"))
    });
    let spans = Suite::arranged(tests.collect(), times, vec![false], workers).play(workers);
    spans.iter().map(|span| span.end).max().unwrap()
}

#[test]
fn a_long_test_that_is_last_by_name_starts_first() {
    let mut times = vec![10; 100];
    times.push(1000);
    assert_eq!(length_of_run(|_| Annotations::new(), &times, 2), 1000);
}

#[test]
fn a_serial_group_of_short_tests_starts_before_longer_free_ones() {
    let times = [vec![50; 20], vec![10; 100]].concat();
    let annotate =
        |index| if index < 20 { Annotations::new() } else { Annotations::new().serial("db") };
    assert_eq!(length_of_run(annotate, &times, 2), 1000);
}

#[test]
fn a_binary_with_a_single_worker_starts_before_longer_tests_of_others() {
    let times = [vec![50; 20], vec![10; 100]].concat();
    let test = |index| Test { target: (index >= 20) as u32, ..Test::named(format!("t{index}")) };
    let suite = Suite::arranged((0..120).map(test).collect(), &times, vec![false, true], 2);
    assert_eq!(suite.play(2).iter().map(|span| span.end).max(), Some(1000));
}

#[test]
fn a_group_fills_all_its_places_once_a_test_that_runs_alone_has_left() {
    let annotate = |index| Annotations::new().serial_max("db", if index == 0 { 1 } else { 4 });
    assert_eq!(length_of_run(annotate, &[100; 13], 8), 400);
}

#[test]
fn a_group_that_someone_outside_holds_delays_only_its_own_tests() {
    let job = |rank, groups| Job { tests: vec![rank], groups, ..Job::default() };
    let mut schedule = Schedule::new(
        one_queue(vec![], Placement::Private),
        vec![job(0, vec![0]), job(1, vec![])],
        &[None],
        2,
    );
    schedule.occupy(0);
    assert_eq!(schedule.next(), Some(Work::Run(job(1, vec![]))));
    assert_eq!(schedule.next(), None);
    assert!(!schedule.is_drained(0));
    schedule.release_group(0);
    assert_eq!(schedule.next(), Some(Work::Run(job(0, vec![0]))));
    assert!(schedule.is_drained(0));
}

#[test]
fn a_seed_fixes_the_shuffle() {
    let shuffled = |seed| {
        let mut tests: Vec<Test> = (0..20).map(|index| Test::named(format!("t{index}"))).collect();
        arrange(&mut tests, &mut Vec::new(), Order::Shuffled { seed });
        tests.iter().map(|test| test.name).collect::<Vec<_>>()
    };
    assert_eq!(shuffled(7), shuffled(7));
    assert_ne!(shuffled(7), shuffled(8));
}

#[test]
fn a_retry_keeps_the_constraints_of_its_first_try() {
    let placement = Placement::Fresh;
    let job = Job { tests: vec![4, 5], queue: 2, groups: vec![1], exclusive: true, placement };
    assert_eq!(Work::Run(job.clone()).job_for(vec![5]), Job { tests: vec![5], ..job });
    assert_eq!(Work::Claim { queue: 2, placement, arrived: true }.job_for(vec![5]).queue, 2);

    let mut schedule = Schedule::new(one_queue(vec![0], Placement::Private), Vec::new(), &[], 1);
    assert!(!schedule.is_drained(0));
    schedule.advance(0, 1);
    schedule.submit(Job { tests: vec![0], ..Job::default() });
    assert!(!schedule.is_drained(0));
    assert!(matches!(schedule.next(), Some(Work::Run(_))));
}

/// The jobs, as lists of ranks, for tests of one mounted suite or else native ones.
fn jobs(
    annotations: Vec<Annotations>,
    batching: Option<Batching>,
    adjust: fn(&mut Planner),
) -> Vec<Job> {
    let source = batching.map_or(Source::Native, |_| Source::Suite(0));
    let test = |annotations: Annotations| Test {
        annotations: annotations.leak(),
        source,
        ..Test::named("s::t")
    };
    let tests: Vec<Test> = annotations.into_iter().map(test).collect();
    let handling = |_: &Test| batched(batching.unwrap());
    let mut planner = planner(2, &[false], &handling);
    adjust(&mut planner);
    planner.plan(&tests, &Vec::from_iter(0..tests.len())).jobs
}

#[test]
fn a_test_leaves_the_queue_only_when_the_supervisor_must_have_a_say() {
    let (none, second) = (Annotations::new, Duration::from_secs(1));
    let tests = || {
        vec![
            none(),
            none().xfail(""),
            none().timeout(second),
            none().cpu_min(second),
            none().cpu_max(second),
        ]
    };
    let directed = |adjust| {
        Vec::from_iter(
            jobs(tests(), None, adjust).iter().map(|job| (job.tests[0], job.placement.is_fresh())),
        )
    };
    assert_eq!(directed(|_| {}), [(3, false), (4, false)]);
    assert_eq!(directed(|it| it.fail_fast = true), [1, 2, 3, 4].map(|rank| (rank, false)));
    assert_eq!(directed(|it| it.protect_coverage = true), [(2, true), (3, false), (4, true)]);
}

#[test]
fn foreign_tests_are_batched_as_their_driver_asks() {
    let sizes = |batching, adjust| {
        Vec::from_iter(
            jobs(vec![Annotations::new(); 80], Some(batching), adjust)
                .iter()
                .map(|job| job.tests.len()),
        )
    };
    assert_eq!(sizes(Batching::OneByOne, |_| {}), [&[2; 9][..], &[1; 62]].concat());
    assert_eq!(sizes(Batching::OneByOne, |it| it.isolate = true), [1; 80]);
    assert_eq!(sizes(Batching::OneByOne, |it| it.fail_fast = true), [1; 80]);
    assert_eq!(sizes(Batching::Split, |_| {}), [10; 8]);
    assert_eq!(sizes(Batching::Split, |it| it.workers = 1), [80]);
    assert_eq!(sizes(Batching::Split, |it| it.isolate = true), [1; 80]);
    assert_eq!(sizes(Batching::Whole, |it| it.isolate = true), [80]);
}

/// A job is run by one driver of one binary, under one set of constraints, whatever it holds.
#[test]
fn a_job_holds_only_tests_that_belong_together() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut like = Test::named("s::t");
        let mut next = |_| {
            match random.u8(..40) {
                0 => like.target = random.u32(..2),
                1 => {
                    like.source =
                        [Source::Native, Source::Suite(0), Source::Suite(1), Source::Suite(2)]
                            [random.usize(..4)]
                }
                2..6 => {
                    let none = Annotations::new;
                    let choices = [
                        none().serial("a"),
                        none().exclusive(),
                        none().isolate(),
                        none(),
                        none(),
                        none(),
                    ];
                    like.annotations = choices[random.usize(..6)].clone().leak();
                }
                _ => {}
            }
            like.clone()
        };
        let tests: Vec<Test> = (0..600).map(&mut next).collect();
        let handling = |test: &Test| {
            batched(if test.source == Source::Suite(2) {
                Batching::Split
            } else {
                Batching::OneByOne
            })
        };
        let plan = planner(1 + seed as usize % 2, &[false, true], &handling)
            .plan(&tests, &Vec::from_iter(0..tests.len()));

        for job in &plan.jobs {
            for test in job.tests.iter().map(|&rank| &tests[rank]) {
                let Annotations { serial, exclusive, isolate, .. } = test.annotations;
                assert_eq!(
                    (test.source, test.target as usize),
                    (tests[job.tests[0]].source, job.queue)
                );
                assert_eq!(job.groups.len(), serial.len() + test.target as usize, "seed {seed}");
                assert_eq!(
                    (job.exclusive, job.placement.is_fresh()),
                    (*exclusive, *isolate),
                    "seed {seed}"
                );
                assert!(!isolate || job.tests.len() == 1);
            }
        }
        let mut all = Vec::from_iter(plan.queues.iter().flat_map(|queue| queue.ranks.clone()));
        all.extend(plan.jobs.iter().flat_map(|job| &job.tests));
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..tests.len()));
    }
}

#[test]
fn with_one_worker_a_hand_never_jumps_over_another_test() {
    let mut tests = vec![Annotations::new(); 80];
    tests[1] = Annotations::new().serial("db");
    let mut jobs = jobs(tests, Some(Batching::OneByOne), |it| it.workers = 1);
    jobs.sort_by_key(|job| job.tests[0]);
    let order = jobs.into_iter().flat_map(|job| job.tests);
    assert_eq!(Vec::from_iter(order), Vec::from_iter(0..80));
}

/// Shared workers die at random, and tests earn retries, among serial groups and two queues.
#[test]
fn a_binary_never_has_two_processes_that_should_share_their_locks() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let queue =
            |binary| PlannedQueue { binary, placement: Placement::Shared, ranks: Vec::new() };
        let job = |rank| Job {
            tests: vec![rank],
            queue: random.usize(..3),
            groups: (0..2).filter(|_| random.u8(..4) == 0).collect(),
            exclusive: random.u8(..20) == 0,
            placement: Placement::Shared,
        };
        let jobs = (0..40).map(job).collect();
        let mut schedule = Schedule::new(
            vec![queue(0), queue(1), queue(0)],
            jobs,
            &[None, None],
            1 + seed as usize % 4,
        );
        let (mut out, mut shared, mut done) = (Vec::<Work>::new(), [None; 2], Vec::new());
        for step in 0.. {
            assert!(step < 10_000, "seed {seed}: the run never ends");
            while let Some(work) = schedule.next() {
                let binary = schedule.binary_of(work.queue());
                let is_alone = |it: &Work| {
                    it.placement() == Placement::Alone && schedule.binary_of(it.queue()) == binary
                };
                assert!(!out.iter().any(is_alone), "seed {seed}");
                match work.placement() {
                    Placement::Alone => assert_eq!(shared[binary], None, "seed {seed}"),
                    _ => assert_eq!(*shared[binary].get_or_insert(work.queue()), work.queue()),
                }
                out.push(work);
            }
            if !out.is_empty() {
                let mut work = out.swap_remove(random.usize(..out.len()));
                match (work.first().unwrap(), random.u8(..5)) {
                    (rank, 0) => schedule
                        .submit(Job { placement: Placement::Alone, ..work.job_for(vec![rank]) }),
                    (rank, _) => done.push(rank),
                }
                schedule.end(&mut work);
            }
            for (binary, serving) in shared.iter_mut().enumerate() {
                let is_over = |queue: &mut usize| {
                    let is_idle = out.iter().all(|work| work.queue() != *queue);
                    schedule.is_shared_work_done(*queue) || (is_idle && random.u8(..6) == 0)
                };
                if serving.take_if(is_over).is_some() {
                    schedule.end_shared(binary);
                }
            }
            if schedule.is_finished(0) && schedule.is_finished(1) {
                break;
            }
        }
        done.sort_unstable();
        assert_eq!(done, Vec::from_iter(0..40), "seed {seed}");
    }
}

#[test]
fn name_order_stands_unless_changing_it_saves_time_worth_having() {
    let first = |times: &[u64]| {
        let tests = (0..times.len()).map(|index| Test::named(format!("t{index}"))).collect();
        Suite::arranged(tests, times, vec![false], 2).tests[0].name
    };
    assert_eq!(first(&[5, 50, 50, 100]), "t0");
    assert_eq!(first(&[500, 500, 1000]), "t2");
}
