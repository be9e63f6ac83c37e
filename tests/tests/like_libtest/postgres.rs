//! A suite that shares a connection, a counter and a lock passes on real PostgreSQL, in parallel.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempDir;
use tests::{Run, clean_command, eventually, is_available};

use crate::comparison::{Input, compare};
use crate::trial::signal;

const NOBODY: u32 = 65534;

/// Listens only on a Unix socket in its own folder.
struct Server {
    process: Child,
    programs: PathBuf,
    folder: TempDir,
}

impl Server {
    fn start(programs: PathBuf) -> Self {
        let folder = TempDir::new().unwrap();
        // PostgreSQL refuses to run as root.
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let as_owner = |name| {
            let mut command = program(&programs.join(name), folder.path());
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let flags = ["--username=test", "--auth=trust", "--no-sync", "--no-locale"];
        Run::of(as_owner("initdb").args(flags)).expect_code(0);
        let log = folder.path().join("log");
        let mut postgres = as_owner("postgres");
        postgres
            .args(["-F", "-h", "", "-c", "unix_socket_permissions=0700", "-k"])
            .arg(folder.path());
        let process = postgres.stderr(File::create(&log).unwrap()).spawn().unwrap();

        let server = Self { process, programs, folder };
        let is_ready = eventually(|| server.psql("select").code == Some(0));
        assert!(is_ready, "{}", fs::read_to_string(log).unwrap());
        server
    }

    fn psql(&self, sql: &str) -> Run {
        let mut psql = program(&self.programs.join("psql"), self.folder.path());
        Run::of(psql.args(["--no-psqlrc", "--command", sql]))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // An immediate shutdown, which ends the server's children too.
        signal(self.process.id() as i32, libc::SIGQUIT);
        let _ = self.process.wait();
    }
}

fn program(path: &Path, folder: &Path) -> Command {
    let mut command = clean_command(path);
    point_at_server(command.current_dir(folder), folder);
    command
}

/// Drops the user's own settings, which could name another server.
fn point_at_server(command: &mut Command, folder: &Path) {
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("PG") {
            command.env_remove(name);
        }
    }
    command.env("PGHOST", folder).env("PGDATA", folder.join("data"));
    command.env("PGUSER", "test").env("PGDATABASE", "postgres");
}

#[test]
fn a_suite_shares_a_client_a_counter_and_a_lock() {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let programs = versions.map(|it| it.path().join("bin")).find(|it| it.join("initdb").exists());
    if !is_available("Debian's postgresql", programs.is_some()) {
        return;
    }
    let server = Server::start(programs.unwrap());
    let input = Input::module("postgres").env("PSQL", server.programs.join("psql").display());
    let report = compare(&[], |harness| {
        server.psql("drop schema public cascade; create schema public").expect_code(0);
        input.run_with(harness, |command| point_at_server(command, server.folder.path()))
    });
    report.run.expect_text("7 passed");
    assert_eq!(report.record, "connected\n");
}
