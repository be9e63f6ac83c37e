//! The summaries that drivers keep of their own: a table for each suite.

use std::collections::HashMap;

use crate::model::{Tallies, Test};
use crate::report::describe::Names;
use crate::report::text::{self, put};
use crate::sorting;

struct Table {
    /// Any test of the suite.
    test: Test,
    /// In the order first given.
    labels: Vec<String>,
    /// Each group's count for each label, up to the last that it has.
    groups: HashMap<String, Vec<u64>>,
}

#[derive(Default)]
pub struct Tables(HashMap<(u32, &'static str), Table>);

impl Tables {
    pub fn add(&mut self, test: &Test, tallies: &Tallies) {
        let new = || Table { test: test.clone(), labels: Vec::new(), groups: HashMap::new() };
        let Table { labels, groups, .. } =
            self.0.entry((test.target, test.suite)).or_insert_with(new);
        let column = groups.entry(tallies.group.clone()).or_default();
        for (label, count) in &tallies.counts {
            let row = labels.iter().position(|known| known == label).unwrap_or_else(|| {
                labels.push(label.clone());
                labels.len() - 1
            });
            column.resize(labels.len(), 0);
            column[row] += u64::from(*count);
        }
    }

    /// `split` adds a column for each group.
    pub fn print(&self, out: &mut String, names: &Names, split: bool) {
        for (_, Table { test, labels, groups }) in sorting::entries(&self.0) {
            out.push_str("\nsummary of ");
            names.push_prefix(out, test, text::push_inline);
            put!(out, "{}:\n", text::inline(test.suite));
            let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) + 1;
            let shown = || sorting::entries(groups).into_iter().filter(|_| split);
            if split {
                put!(out, "    {:width$}{:>7}", "", "all");
                shown().for_each(|(group, _)| put!(out, "  {}", text::inline(group)));
                out.push('\n');
            }
            for (row, label) in labels.iter().enumerate() {
                let count = |column: &Vec<u64>| column.get(row).copied().unwrap_or(0);
                let total: u64 = groups.values().map(count).sum();
                put!(out, "    {:width$}{total:7}", format!("{}:", text::inline(label)));
                for (group, column) in shown() {
                    put!(out, "  {:1$}", count(column), group.chars().count());
                }
                out.push('\n');
            }
        }
    }
}
