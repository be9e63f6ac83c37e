//! A throwaway PostgreSQL server on loopback, spoken to through `psql`.

use std::convert::Infallible;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::str::FromStr;
use std::time::{Duration, Instant};
use std::{env, fmt, io, thread};

/// Gives the server's process id and its folder.
pub const WHEREABOUTS: &str = r"select split_part(pg_read_file('postmaster.pid'), E'\n', 1), current_setting('data_directory')";

/// The folder of PostgreSQL's programs: `POSTGRES_BIN`, or one on the `PATH`, or where Debian has them.
pub fn programs() -> Option<PathBuf> {
    let folders = match env::var_os("POSTGRES_BIN") {
        Some(folder) => vec![folder.into()],
        None => {
            let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
            let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
            folders.extend(versions.map(|version| version.path().join("bin")));
            folders
        }
    };
    let needed = ["initdb", "postgres", "pg_ctl", "psql"];
    folders
        .into_iter()
        .find(|folder| needed.iter().all(|it| verdicts::has_program(folder.join(it))))
}

pub fn start(programs: &Path, folder: &Path) -> io::Result<(Server, Process)> {
    let installation = Installation::new(programs, folder)?;
    // Other users of the machine can reach loopback too.
    let password = format!("{:x}", RandomState::new().hash_one(folder));
    fs::write(folder.join("password"), &password)?;
    installation.hand_over(&folder.join("password"))?;
    run(installation
        .command("initdb")
        .args(["--username=test", "--auth=password", "--pwfile=password"])
        .args(["--no-sync", "--no-locale", "--encoding=UTF8"]))?;

    // Another program may take the port between our finding it free and the server's binding it.
    for _ in 0..3 {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut child = installation
            .command("postgres")
            .args(["-h", "127.0.0.1", "-p", &port.to_string(), "-k", "", "-F"])
            .stderr(File::create(folder.join("log"))?)
            .spawn()?;
        if installation.wait_until_ready(&mut child)? {
            let url = format!("postgresql://test:{password}@127.0.0.1:{port}/postgres");
            return Ok((Server { url }, Process { child, installation }));
        }
    }
    Err(io::Error::other(fs::read_to_string(folder.join("log"))?))
}

pub struct Process {
    child: Child,
    installation: Installation,
}

impl Process {
    pub fn stop(mut self) -> io::Result<()> {
        run(self.installation.command("pg_ctl").args(["stop", "--mode=immediate", "--no-wait"]))?;
        self.child.wait().map(drop)
    }
}

pub struct Server {
    url: String,
}

impl Server {
    /// An empty database, in place of any of this name that a crash has left.
    pub fn fresh_database(&self, name: &str) -> io::Result<Database> {
        let main = Database(self.url.clone());
        main.query(&format!("drop database if exists {name} with (force)"))?;
        main.query(&format!("create database {name}"))?;
        Ok(Database(format!("{}{name}", self.url.trim_end_matches("postgres"))))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url)
    }
}

impl FromStr for Server {
    type Err = Infallible;

    fn from_str(url: &str) -> Result<Self, Infallible> {
        Ok(Self { url: url.into() })
    }
}

pub struct Database(String);

impl Database {
    /// Runs the statements as one transaction, and returns the rows of the last.
    pub fn query(&self, sql: &str) -> io::Result<String> {
        let psql = programs().ok_or(io::ErrorKind::NotFound)?.join("psql");
        let flags = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align"];
        run(Command::new(psql).args(flags).args(["--dbname", &self.0, "--command", sql]))
    }
}

struct Installation {
    programs: PathBuf,
    folder: PathBuf,
    /// The user and group to run as, if we are root, which PostgreSQL refuses to be.
    account: Option<(u32, u32)>,
}

impl Installation {
    fn new(programs: &Path, folder: &Path) -> io::Result<Self> {
        let id = |flag| {
            run(Command::new("id").args([flag, "nobody"]))?.parse().map_err(io::Error::other)
        };
        let account =
            if folder.metadata()?.uid() == 0 { Some((id("-u")?, id("-g")?)) } else { None };
        let installation = Self { programs: programs.into(), folder: folder.into(), account };
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
        installation.hand_over(folder)?;
        Ok(installation)
    }

    fn hand_over(&self, path: &Path) -> io::Result<()> {
        self.account.map_or(Ok(()), |(user, group)| chown(path, Some(user), Some(group)))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(&self.folder).env("PGDATA", self.folder.join("data"));
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        command
    }

    /// False if the server exits instead. It gives its state on the eighth line of its lock file.
    fn wait_until_ready(&self, server: &mut Child) -> io::Result<bool> {
        let deadline = Instant::now() + Duration::from_secs(60);
        while server.try_wait()?.is_none() {
            let lock = fs::read_to_string(self.folder.join("data/postmaster.pid"));
            if lock.is_ok_and(|lock| lock.lines().nth(7).map(str::trim) == Some("ready")) {
                return Ok(true);
            } else if Instant::now() > deadline {
                server.kill()?;
                return Err(io::Error::other("the server did not start in a minute"));
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(false)
    }
}

fn run(command: &mut Command) -> io::Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
