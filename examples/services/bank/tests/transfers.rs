//! A service's queries, tested on the real PostgreSQL server that `support` starts.
//!
//! Each test has a database of its own. The ignored tests misbehave, to show that the server is
//! stopped all the same.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!();

#[cfg(unix)]
mod bank {
    use std::io;

    use support::{Database, Server};
    use verdicts::Context;

    const SCHEMA: &str = "
        create table accounts (name text primary key, balance int check (balance >= 0));
        insert into accounts values ('ada', 100), ('bo', 20);";

    #[verdicts::setup]
    fn create(server: &Server, cx: &Context) -> io::Result<Database> {
        support::database(server, cx, SCHEMA)
    }

    fn transfer(database: &Database, amount: i32) -> io::Result<String> {
        database.query(&format!(
            "update accounts set balance = balance + {amount} where name = 'bo';
             update accounts set balance = balance - {amount} where name = 'ada';"
        ))
    }

    fn balances(database: &Database) -> io::Result<String> {
        database.query("select string_agg(balance::text, ' ' order by name) from accounts")
    }

    #[test_case(name = "some", args(30, "70 50"))]
    #[test_case(name = "all", args(100, "0 120"))]
    fn transfers(database: &Database, amount: i32, after: &str) -> io::Result<()> {
        transfer(database, amount)?;
        assert_eq!(balances(database)?, after);
        Ok(())
    }

    #[test]
    fn an_overdraft_changes_nothing(database: &Database) -> io::Result<()> {
        let refusal = transfer(database, 101).unwrap_err().to_string();
        assert!(refusal.contains("accounts_balance_check"), "{refusal}");
        assert_eq!(balances(database)?, "100 20");
        Ok(())
    }

    #[test]
    fn the_service_finds_the_server_in_its_environment(server: &Server) {
        assert_eq!(std::env::var("DATABASE_URL"), Ok(server.to_string()));
    }

    mod accidents {
        use std::thread::sleep;
        use std::time::Duration;

        #[test]
        #[ignore = "crashes"]
        fn crashes() {
            std::process::abort();
        }

        #[test_case(time(real_max = "300ms"))]
        #[ignore = "times out"]
        fn hangs() {
            sleep(Duration::from_secs(600));
        }

        #[test]
        #[ignore = "waits for Ctrl-C"]
        fn waits() {
            sleep(Duration::from_secs(600));
        }
    }
}
