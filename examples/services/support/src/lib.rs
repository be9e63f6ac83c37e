//! One PostgreSQL server for a whole workspace. It starts only if a selected test takes a [`Server`].
//!
//! ```text
//! cargo verdicts run -p bank -p shop
//! ```

#![cfg(unix)]

mod postgres;

use std::io;

use postgres::Process;
pub use postgres::{Database, Server};
use verdicts::Context;

/// Tests get copies of the `Server`, which is only a URL. The `Process` is kept for the teardown.
#[verdicts::setup(per = "workspace", env = "DATABASE_URL")]
fn start(cx: &Context) -> io::Result<(Server, Process)> {
    let Some(programs) = postgres::programs() else {
        verdicts::missing!("PostgreSQL is not installed");
    };
    postgres::start(&programs, cx.temp_dir())
}

#[verdicts::teardown(per = "workspace")]
fn stop(process: Process) -> io::Result<()> {
    process.stop()
}

/// A database for one test. No two running tests have one slot, whichever crates they are in.
pub fn database(server: &Server, cx: &Context, schema: &str) -> io::Result<Database> {
    let database = server.fresh_database(&format!("test_{}", cx.slot()))?;
    database.query(schema)?;
    println!("server: {}", database.query(postgres::WHEREABOUTS)?);
    Ok(database)
}
