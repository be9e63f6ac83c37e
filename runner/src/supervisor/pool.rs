//! The workers of one round: it starts them, gives them work, and shuts them down.

use std::io;
use std::time::Instant;

use super::PreparedRun;
use super::dispatch::Dispatch;
use super::exports::Exports;
use super::helpers::Hosts;
use super::process::Process;
use super::results::Results;
use super::supervision::{Supervised, Supervisor};
use super::worker::{RunContext, Termination, Worker};
use crate::event::Stop;
use crate::model::{Ending, Failure};
use crate::schedule::{Placement, Plan, Work};
use crate::worker::protocol::Role;
use crate::worker::queues::Queues;

/// Workers that may fail to start, one after another, before the run gives up.
const FAILED_STARTS: usize = 3;
/// Once this many private workers have retired, their successors are forked from a template.
const RETIREMENTS_BEFORE_FORKING: usize = 8;

pub struct Pool<'a> {
    run: &'a PreparedRun,
    exports: &'a Exports,
    results: &'a mut Results,
    hosts: &'a mut Hosts,
    dispatch: Dispatch,
    queues: Queues,
    workers: Workers,
}

#[derive(Default)]
struct Workers {
    all: Vec<Worker>,
    /// Work that was handed out, and waits for a private worker to exit.
    pending: Vec<Work>,
    failed_starts: usize,
    /// For each binary.
    retirements: Vec<usize>,
    /// The binaries before this one are finished, and have no worker.
    first_unfinished: usize,
}

impl<'a> Pool<'a> {
    pub fn new(
        plan: Plan,
        run: &'a PreparedRun,
        exports: &'a Exports,
        results: &'a mut Results,
        hosts: &'a mut Hosts,
    ) -> io::Result<Self> {
        let key = |&rank: &usize| results.tests[rank].key as u64;
        let keys = plan.queues.iter().map(|queue| queue.ranks.iter().map(key).collect());
        let binaries = run.binaries.len();
        Ok(Self {
            queues: Queues::new(&keys.collect::<Vec<_>>())?,
            dispatch: Dispatch::new(plan, results.tests, &run.binaries, run.workers),
            workers: Workers { retirements: vec![0; binaries], ..Workers::default() },
            run,
            exports,
            results,
            hosts,
        })
    }
}

impl Supervised for Pool<'_> {
    fn processes(&mut self) -> Vec<&mut Process> {
        self.workers.all.iter_mut().map(Worker::process).chain(self.hosts.processes()).collect()
    }

    fn step(&mut self, supervisor: &mut Supervisor, now: Instant) -> bool {
        let Self { run, exports, results, hosts, dispatch, queues, workers } = self;
        let context = &mut RunContext { run, results, dispatch, queues, now };
        hosts.follow(now);
        context.results.stop(supervisor.stop());
        workers.follow(context);
        match context.results.cancellation() {
            Some(ending) => {
                let is_urgent = supervisor.is_urgent();
                workers
                    .all
                    .iter_mut()
                    .for_each(|worker| worker.cancel(&ending, is_urgent, context));
            }
            None => workers.hand_out(supervisor, exports, context),
        }
        context.results.flush();
        workers.all.is_empty()
            && (context.results.is_stopped() || workers.first_unfinished == run.binaries.len())
    }
}

impl Workers {
    fn follow(&mut self, context: &mut RunContext) {
        for worker in &self.all {
            context.results.note_activity(worker.binary, context.now);
        }
        let mut index = 0;
        while let Some(worker) = self.all.get_mut(index) {
            worker.follow(context);
            worker.enforce(context);
            self.retirements[worker.binary] += std::mem::take(&mut worker.retirements);
            if worker.is_claiming() || worker.has_exited() {
                context
                    .dispatch
                    .schedule
                    .advance(worker.queue, context.queues.cursor(worker.queue));
            }
            if worker.has_exited() {
                let worker = self.all.remove(index);
                self.handle_exit(worker, context);
            } else {
                index += 1;
            }
        }
    }

    fn handle_exit(&mut self, worker: Worker, context: &mut RunContext) {
        let (binary, is_shared, has_begun) =
            (worker.binary, worker.is_shared(), worker.has_begun());
        if has_begun {
            self.failed_starts = 0;
        }
        match worker.handle_exit(context) {
            Termination::FailedToStart(failure, output) => {
                self.fail_start(binary, failure, output, context)
            }
            Termination::Died(cause) if is_shared => {
                context.results.last_deaths[binary] = Some(cause)
            }
            Termination::Died(_) | Termination::Orderly => {}
        }
    }

    fn fail_start(
        &mut self,
        binary: usize,
        mut failure: Failure,
        output: Vec<u8>,
        context: &mut RunContext,
    ) {
        self.failed_starts += 1;
        if self.failed_starts >= FAILED_STARTS && !context.results.is_stopped() {
            failure.message = format!("workers keep failing to start: {}", failure.message);
            let ending = Ending::SetupFailed(failure);
            context.results.stray(binary as u32, "starting workers", ending, output);
            context.results.stop(Some(Stop::Broken));
        }
    }

    fn hand_out(
        &mut self,
        supervisor: &mut Supervisor,
        exports: &Exports,
        context: &mut RunContext,
    ) {
        let schedule = &mut context.dispatch.schedule;
        for worker in &self.all {
            schedule.advance(worker.queue, context.queues.cursor(worker.queue));
        }
        while self.first_unfinished < context.run.binaries.len()
            && schedule.is_finished(self.first_unfinished)
            && self.all.iter().all(|worker| worker.binary != self.first_unfinished)
        {
            self.first_unfinished += 1;
        }
        if context.run.options.serial_targets {
            schedule.restrict_to(self.first_unfinished);
        }
        let mut works = std::mem::take(&mut self.pending);
        works.extend(std::iter::from_fn(|| context.dispatch.next()));
        // Before the commands, so that no worker finds its queue closed.
        let claimed =
            self.all.iter().filter(|worker| worker.is_claiming()).map(|worker| worker.queue);
        for queue in claimed.chain(works.iter().map(Work::queue)) {
            context.queues.set_limit(queue, context.dispatch.schedule.limit(queue));
        }
        for work in works {
            self.place(work, supervisor, exports, context);
        }
        for worker in self.all.iter_mut().filter(|worker| worker.is_idle()) {
            let schedule = &context.dispatch.schedule;
            let is_done = match worker.is_shared() {
                true => schedule.is_shared_work_done(worker.queue),
                false => schedule.is_drained(worker.binary) && self.pending.is_empty(),
            };
            if is_done {
                worker.dismiss(true, context);
            }
        }
        context.dispatch.mention_blockage(context.results);
    }

    /// Gives `work` to a worker that can take it, or to a new one, or else keeps it pending.
    fn place(
        &mut self,
        work: Work,
        supervisor: &mut Supervisor,
        exports: &Exports,
        context: &mut RunContext,
    ) {
        let is_built_in =
            work.first().is_some_and(|rank| context.results.tests[rank].source.is_built_in());
        let is_of_kind = |worker: &Worker| worker.is_of_kind_for(&work, !is_built_in);
        let number = self.free_slot_number();
        if let Some(worker) = self.all.iter_mut().find(|it| is_of_kind(it) && it.can_take(&work)) {
            return worker.assign(work, number, context);
        }
        let private = || self.all.iter().filter(|worker| !worker.is_shared());
        if work.placement() != Placement::Shared && private().count() >= context.run.workers {
            // Each exiting worker frees a slot for pending work. Idle workers are dismissed for the
            // rest.
            let leaving =
                private().filter(|worker| !worker.is_idle() && !worker.has_work()).count();
            let idle = self.all.iter_mut().filter(|worker| !worker.is_shared() && worker.is_idle());
            if leaving <= self.pending.len()
                && let Some(worker) = idle.max_by_key(|worker| is_of_kind(worker))
            {
                worker.dismiss(!is_of_kind(worker), context);
            }
            return self.pending.push(work);
        }
        let binary = context.dispatch.schedule.binary_of(work.queue());
        match self.start(&work, binary, !is_built_in, supervisor, exports, context) {
            Ok(mut worker) => {
                worker.assign(work, number, context);
                self.all.push(worker);
            }
            Err(error) => {
                // The system may refuse more processes. The workers that exist can still do the
                // work.
                if self.all.is_empty() && self.pending.is_empty() {
                    self.fail_start(binary, Failure::new(error.to_string()), Vec::new(), context);
                } else if let Some(idle) =
                    self.all.iter_mut().find(|it| it.is_idle() && !it.is_shared())
                {
                    idle.dismiss(true, context);
                }
                self.pending.push(work);
            }
        }
    }

    fn start(
        &self,
        work: &Work,
        binary: usize,
        runs_user_code: bool,
        supervisor: &mut Supervisor,
        exports: &Exports,
        context: &mut RunContext,
    ) -> io::Result<Worker> {
        let (program, placement) = (&context.run.binaries[binary].program, work.placement());
        let mut config = program.config.clone();
        (config.queue, config.runs_user_code) = (work.queue(), runs_user_code);
        config.role = if placement == Placement::Shared { Role::Shared } else { Role::Private };
        // Where tests share a process, each further process would run the constructors again.
        config.template = !context.run.binaries[binary].shares
            && (config.isolate || self.retirements[binary] >= RETIREMENTS_BEFORE_FORKING);
        // The header, at least, must come before anything that a test prints.
        context.results.flush();
        let (slots, variables) = (context.run.workers, &exports.variables[work.queue()]);
        let process =
            supervisor.spawn(program, config.clone(), slots, variables, context.queues)?;
        let is_rerun = work.first().is_some_and(|rank| context.results.is_restarted(rank));
        let note = match (placement, &context.results.last_deaths[binary]) {
            (Placement::Shared, Some(cause)) => {
                Some(format!("this ran in a new process, after {cause}"))
            }
            (Placement::Alone, _) if is_rerun => {
                Some("this ran again, alone, since its process died while it was running".into())
            }
            _ => None,
        };
        Ok(Worker::new(process, &config, binary, note, context.now))
    }

    /// A number stays taken for as long as its worker lives, since a per-worker setup may use it.
    fn free_slot_number(&self) -> usize {
        let mut taken: Vec<usize> = self.all.iter().flat_map(Worker::slot_numbers).collect();
        crate::sorting::sort(&mut taken);
        taken.iter().enumerate().position(|(free, &number)| free < number).unwrap_or(taken.len())
    }
}
