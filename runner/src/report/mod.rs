//! Turns events into text: one format on stdout, and the files and annotations that go beside it.

mod describe;
pub mod diagnosis;
mod github;
pub mod history;
mod json;
mod junit;
mod list;
mod logfile;
mod sink;
mod style;
mod subtests;
mod tap;
mod terminal;
#[cfg(test)]
mod tests;
mod text;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use self::describe::Names;
use self::json::Json;
pub use self::junit::Gap;
use self::junit::{Junit, XmlFile};
pub use self::list::list;
use self::logfile::Logfile;
use self::sink::Sink;
use self::style::Style;
use self::tap::Tap;
use self::terminal::Terminal;
use self::terminal::progress::{self, Progress};
use self::text::put;
use crate::event::{Event, Summary};
use crate::model::{Target, Test};
use crate::options::{Format, Options};
use crate::sys;

/// More than this is written without waiting for a flush.
const MOST_BUFFERED: usize = 1 << 20;

/// What reports need to know of a run, beyond its options.
#[derive(Clone, Debug, Default)]
pub struct RunInfo {
    /// What `Test::target` indexes.
    pub targets: Vec<Target>,
    /// May be empty unless [`needs_workspace_root`].
    pub workspace_root: PathBuf,
    /// Binaries with the same id share one `--xml` file.
    pub run_id: Option<String>,
    pub under_nextest: bool,
    pub under_cargo: bool,
    pub executable: PathBuf,
    /// Under `cargo verdicts run`: the words of that command, up to its `--`.
    pub command: Vec<String>,
}

pub fn needs_workspace_root(options: &Options) -> bool {
    let reports = &options.reports;
    reports.xml.is_some()
        || reports.format == Format::Junit
        || reports.github_annotations
        || Style::of_stdout(reports.color, Path::new("")).has_links()
}

/// All that reports take from the process around them.
struct ProcessInfo {
    stdout: Box<dyn Write + Send>,
    stderr: Box<dyn Write + Send>,
    style: Style,
    on_github: bool,
    github_checkout: Option<PathBuf>,
    /// What the paths of attachments in JUnit start from, if they are not to be absolute.
    project: Option<PathBuf>,
    is_nextest_retry: bool,
    /// Which round of `cargo nextest run --stress-count` this is.
    stress_round: Option<u32>,
}

/// The format on stdout.
enum Main {
    Terminal(Box<Terminal>),
    Json(Json),
    Tap(Tap),
    /// Nothing until the end, and then the whole document.
    Junit,
}

pub type Observer = Box<dyn FnMut(&Event) + Send>;

/// Every report of one run.
pub struct Reports {
    /// Reported as [`Event::Unchanged`] once the run has started.
    pub unchanged: Vec<Test>,
    /// Hears every event.
    pub observer: Option<Observer>,
    main: Main,
    format: Format,
    names: Names,
    style: Style,
    junit: Option<Junit>,
    logfile: Option<Logfile>,
    annotations: Option<github::Annotations>,
    on_github: bool,
    progress: Option<Progress>,
    /// The progress bar as it stands on the screen.
    drawn: String,
    buffer: String,
    stdout: Sink,
    stderr: Sink,
    summary: Option<Summary>,
}

impl Reports {
    /// Fails if a file that was asked for cannot be written.
    pub fn open(options: &Options, run: RunInfo) -> Result<Self, String> {
        let from_nextest =
            |name| env::var(name).ok().filter(|_| run.under_nextest)?.parse::<u32>().ok();
        let surroundings = ProcessInfo {
            stdout: Box::new(io::stdout()),
            stderr: Box::new(io::stderr()),
            style: Style::of_stdout(options.reports.color, &run.workspace_root),
            on_github: env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true"),
            github_checkout: env::var_os("GITHUB_WORKSPACE").map(PathBuf::from),
            // GitLab wants paths from its checkout, and Jenkins takes absolute ones.
            project: env::var_os("CI_PROJECT_DIR").map(PathBuf::from).or_else(|| {
                env::var_os("JENKINS_URL").is_none().then(|| run.workspace_root.clone())
            }),
            is_nextest_retry: from_nextest("NEXTEST_ATTEMPT").is_some_and(|attempt| attempt > 1),
            stress_round: from_nextest("NEXTEST_STRESS_CURRENT"),
        };
        Self::open_in(options, &run, surroundings)
    }

    /// Reports that go nowhere.
    pub fn none() -> Self {
        let mut options = Options::default();
        options.reports.format = Format::Tap;
        let surroundings = ProcessInfo {
            stdout: Box::new(io::sink()),
            stderr: Box::new(io::sink()),
            style: Style::default(),
            on_github: false,
            github_checkout: None,
            project: None,
            is_nextest_retry: false,
            stress_round: None,
        };
        Self::open_in(&options, &RunInfo::default(), surroundings).expect("it opens no file")
    }

    fn open_in(options: &Options, run: &RunInfo, around: ProcessInfo) -> Result<Self, String> {
        let (chosen, names, style) = (&options.reports, Names::new(run), around.style);
        let logfile = chosen.logfile.as_ref().map(|path| Logfile::create(path, names.clone()));
        let logfile = logfile.transpose()?;
        let file =
            chosen.xml.as_ref().map(|path| XmlFile::open(path, run, around.is_nextest_retry));
        let mut junit = None;
        if file.is_some() || chosen.format == Format::Junit {
            let ids = junit::suite_names(&run.targets, around.stress_round);
            let junit = junit.insert(Junit::new(options, &ids, file.transpose()?));
            junit.project = around.project;
            junit.begin(options, &ids)?;
        }
        let has_bar = style.interactive
            && chosen.format == Format::Pretty
            && chosen.verbosity > 0
            && !options.running.no_capture;
        let annotations =
            || github::Annotations::new(names.clone(), &run.workspace_root, around.github_checkout);
        let mut reports = Self {
            unchanged: Vec::new(),
            observer: None,
            main: match chosen.format {
                Format::Pretty | Format::Terse => {
                    Main::Terminal(Box::new(Terminal::new(options, run, style.clone())))
                }
                Format::Json => Main::Json(Json::new(options, names.clone())),
                Format::Tap => Main::Tap(Tap::new(options, names.clone())),
                Format::Junit => Main::Junit,
            },
            format: chosen.format,
            annotations: chosen.github_annotations.then(annotations),
            on_github: around.on_github || chosen.github_annotations,
            progress: has_bar.then(Progress::default),
            drawn: String::new(),
            buffer: String::new(),
            stdout: Sink::new(around.stdout),
            stderr: Sink::new(around.stderr),
            summary: None,
            names,
            style,
            junit,
            logfile,
        };
        if chosen.verbosity >= 3 {
            let mut in_force = String::new();
            terminal::push_options(&mut in_force, &options.in_force);
            reports.tell(&in_force);
        }
        Ok(reports)
    }

    /// Whether this is the first of the binaries that one command's `--xml` file is shared by.
    pub fn started_shared_xml(&self) -> bool {
        self.junit.as_ref().and_then(|junit| junit.file.as_ref()).is_some_and(|file| file.is_first)
    }

    /// Shows in the `--xml` file what it will lack.
    pub fn add_gaps(&mut self, options: &Options, gaps: &[Gap]) -> Result<(), String> {
        self.junit.as_mut().map_or(Ok(()), |junit| junit.add_gaps(options, gaps))
    }

    /// Buffers what `event` adds to each report.
    pub fn event(&mut self, event: &Event) {
        match (&mut self.main, event) {
            (Main::Terminal(terminal), _) => terminal.event(&mut self.buffer, event),
            (_, Event::Considered { .. } | Event::Note(_)) => {
                let mut remark = String::new();
                terminal::push_remark(&mut remark, &self.names, event);
                self.tell(&remark);
            }
            (Main::Json(json), _) => json.event(&mut self.buffer, event),
            (Main::Tap(tap), _) => tap.event(&mut self.buffer, event),
            (Main::Junit, _) => {}
        }
        if let Some(junit) = &mut self.junit {
            junit.event(event);
        }
        if let Some(progress) = &mut self.progress {
            progress.event(event);
        }
        if let Some(observer) = &mut self.observer {
            observer(event);
        }
        match *event {
            Event::Started(_) => return,
            Event::RunStarted { .. } if !self.unchanged.is_empty() => {
                let tests = std::mem::take(&mut self.unchanged);
                self.event(&Event::Unchanged(&tests));
            }
            Event::Finished { test, verdict } => {
                if let Some(logfile) = &mut self.logfile {
                    logfile.finished(test, verdict);
                }
                if let Some(annotations) = &mut self.annotations {
                    annotations.finished(test, verdict);
                }
            }
            Event::RunFinished(summary) => self.summary = Some(summary.clone()),
            _ => {}
        }
        if self.buffer.len() > MOST_BUFFERED {
            self.write_buffer();
        }
    }

    /// Writes what is buffered, and redraws the progress bar. Once it has failed, it always does.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_buffer();
        if let Some(logfile) = &mut self.logfile {
            logfile.flush().map_err(io::Error::other)?;
        }
        self.stdout.status()
    }

    /// After `RunFinished`: writes the files, says where, and prints the last line.
    pub fn close(&mut self) -> Result<(), String> {
        let summary = self.summary.take().ok_or("the run ended without a summary")?;
        let mut problems = Vec::new();
        // The files come first, since stdout may block for ever.
        problems.extend(self.logfile.as_mut().and_then(|logfile| logfile.flush().err()));
        problems.extend(self.close_junit(&summary).err());
        self.write_buffer();
        if let Some(annotations) = &self.annotations {
            let is_terminal = matches!(self.main, Main::Terminal(_));
            if is_terminal { &mut self.stdout } else { &mut self.stderr }
                .write(&annotations.commands);
        }
        let ok = summary.exit_code() == 0 && problems.is_empty();
        match &self.main {
            Main::Terminal(terminal) => terminal.close(&mut self.buffer, &summary, ok),
            Main::Json(json) => json::close(&mut self.buffer, &json.names, &summary, ok),
            Main::Tap(tap) => tap.close(&mut self.buffer, &summary, ok),
            Main::Junit => {}
        }
        self.write_buffer();
        if let Err(error) = self.stdout.status() {
            problems.push(format!("cannot write to stdout: {error}"));
        }
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }

    fn close_junit(&mut self, summary: &Summary) -> Result<(), String> {
        let Some(mut junit) = self.junit.take() else { return Ok(()) };
        let suites = junit.take_suites(summary.elapsed);
        if self.format == Format::Junit {
            self.buffer.push_str(&suites.document());
        }
        let Some(file) = &mut junit.file else { return Ok(()) };
        match file.save(&suites)? {
            Some(_) if self.format == Format::Junit => {}
            Some(document) => self.buffer.push_str(&document),
            None if self.format == Format::Pretty || self.format == Format::Terse => {
                put!(self.buffer, "JUnit report: {}\n", self.style.path(&file.path));
            }
            None => self.tell(&format!("JUnit report: {}\n", Style::default().path(&file.path))),
        }
        Ok(())
    }

    /// Says something to the user, on stderr if a program is reading stdout.
    fn tell(&mut self, lines: &str) {
        match self.main {
            Main::Terminal(_) => self.buffer.push_str(lines),
            _ if self.on_github => {
                self.stderr.write(&github::escape_commands(lines, Format::Pretty))
            }
            _ => self.stderr.write(lines),
        }
    }

    fn write_buffer(&mut self) {
        if self.on_github {
            self.buffer = github::escape_commands(&self.buffer, self.format);
        }
        if let Some(progress) = &self.progress {
            let bar = progress.line(&self.style, sys::terminal_width().unwrap_or(80));
            if self.buffer.is_empty() && bar == self.drawn {
                return;
            }
            if !self.drawn.is_empty() {
                self.buffer.insert_str(0, progress::ERASE);
            }
            self.buffer.push_str(&bar);
            self.drawn = bar;
        }
        self.stdout.write(&self.buffer);
        self.buffer.clear();
    }
}
