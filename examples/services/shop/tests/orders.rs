//! A second crate's queries, on the same server as `bank`'s.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!();

#[cfg(unix)]
mod stock {
    use std::io;

    use support::{Database, Server};
    use verdicts::Context;

    const SCHEMA: &str = "
        create table stock (item text primary key, count int check (count >= 0));
        insert into stock values ('kettle', 3);";

    /// Being lazy, it asks for the server only for the tests that take a `Database`.
    #[verdicts::setup(lazy)]
    fn create(server: &Server, cx: &Context) -> io::Result<Database> {
        support::database(server, cx, SCHEMA)
    }

    fn order(kettles: u32) -> String {
        format!("update stock set count = count - {kettles} where item = 'kettle' returning count")
    }

    #[test]
    fn an_order_names_its_item() {
        assert!(order(1).contains("item = 'kettle'"));
    }

    #[test]
    fn an_order_lowers_the_stock(database: &Database) -> io::Result<()> {
        assert_eq!(database.query(&order(2))?, "1");
        Ok(())
    }

    #[test]
    fn too_large_an_order_is_refused(database: &Database) {
        let refusal = database.query(&order(4)).unwrap_err().to_string();
        assert!(refusal.contains("stock_count_check"), "{refusal}");
    }
}
