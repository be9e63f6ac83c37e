//! Holding a test's results to files that `--regenerate` writes.

mod format;
mod place;
#[cfg(test)]
mod tests;

use std::any::type_name;
use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::PathBuf;

use format::{Damage, Record};

use super::closeness::{describe_shape, difference};
use super::numbers::Rebuild;
use super::{Flat, Numbers, Tolerance};
use crate::case::{self, Context};
use crate::{diff, files};

/// What a reference file can hold: text, or any [`Numbers`].
#[diagnostic::on_unimplemented(
    message = "a reference file cannot hold `{Self}`",
    note = "give a `str` or `String`, or numbers: see `verdicts::Numbers`"
)]
pub trait Recordable {
    #[doc(hidden)]
    fn record(&self) -> Record;
}

/// What [`Context::stored`] can hand back: text, and the [`Numbers`] that verdicts itself provides.
pub trait Restorable: Recordable {
    /// `String` for `str`, `Vec` for a slice, an `Array` for a view, and otherwise the type itself.
    type Owned;

    #[doc(hidden)]
    fn restore(record: &Record) -> Option<Self::Owned>;
}

impl<T: Numbers + ?Sized> Recordable for T {
    fn record(&self) -> Record {
        Record::Numbers(Flat::of(self))
    }
}

impl<T: Rebuild + ?Sized> Restorable for T {
    type Owned = T::Owned;

    fn restore(record: &Record) -> Option<T::Owned> {
        let Record::Numbers(flat) = record else { return None };
        let mut cursor = flat.cursor();
        T::rebuild(&mut cursor).filter(|_| cursor.is_done())
    }
}

macro_rules! texts {
    ($($text:ty),*) => {$(
        impl Recordable for $text {
            fn record(&self) -> Record {
                Record::Text(self.to_string())
            }
        }

        impl Restorable for $text {
            type Owned = String;

            fn restore(record: &Record) -> Option<String> {
                if let Record::Text(text) = record { Some(text.clone()) } else { None }
            }
        }
    )*};
}
texts!(str, &str, String, &String, Box<str>, Cow<'_, str>);

impl Context {
    /// Fails the test unless `value` is close to the one in its reference file of this name.
    ///
    /// The file is under `tests/data/`, and a run with `--regenerate` writes it. NaN matches NaN,
    /// and text must be equal whatever the tolerance.
    ///
    /// ```
    /// use verdicts::{Context, Tolerance};
    ///
    /// fn tabulates(cx: &Context) {
    ///     let sines = [0.0_f64, 0.5, 1.0].map(f64::sin);
    ///     cx.reference("sines", &sines, Tolerance::ulps(2));
    ///     cx.reference("table", &format!("{sines:.3?}"), Tolerance::EXACT);
    /// }
    /// ```
    #[track_caller]
    pub fn reference(
        &self,
        name: impl AsRef<str>,
        value: &(impl Recordable + ?Sized),
        tolerance: Tolerance,
    ) {
        File::of(self, name.as_ref()).hold(&value.record(), tolerance);
    }

    /// The value in the reference file of this name, for a check of the test's own.
    ///
    /// A run with `--regenerate` stores `value`, and returns a copy.
    ///
    /// ```
    /// fn compresses_no_worse(cx: &verdicts::Context) {
    ///     let size = 1234_usize;
    ///     assert!(size <= cx.stored("size", &size));
    /// }
    /// ```
    #[track_caller]
    pub fn stored<T: Restorable + ?Sized>(&self, name: impl AsRef<str>, value: &T) -> T::Owned {
        let file = File::of(self, name.as_ref());
        let record = if self.regenerates() {
            let record = value.record();
            file.draft(&record).unwrap_or(record)
        } else {
            file.read()
        };
        match T::restore(&record) {
            Some(stored) => stored,
            None => file.fail(&format!(
                "holds {}, which is no `{}`",
                describe(&record),
                type_name::<T>()
            )),
        }
    }
}

struct File<'a> {
    context: &'a Context,
    /// From the package's root.
    path: PathBuf,
}

impl<'a> File<'a> {
    fn of(context: &'a Context, name: &str) -> Self {
        let subtest = case::open_subtest();
        let path = place::of(&context.settings().target, context.name(), subtest.as_deref(), name);
        Self { context, path }
    }

    fn full_path(&self) -> PathBuf {
        self.context.settings().manifest_dir.join(&self.path)
    }

    #[track_caller]
    fn hold(&self, actual: &Record, tolerance: Tolerance) {
        if !self.context.regenerates() {
            if let Some(mismatch) = mismatch(actual, &self.read(), tolerance) {
                self.fail(&format!("does not match: {mismatch}"));
            }
        } else if let Some(first) = self.draft(actual)
            && let Some(mismatch) = mismatch(actual, &first, tolerance)
        {
            let path = self.path.display();
            case::fail(format_args!(
                "reference file {path} is given two values; give each its own name: {mismatch}"
            ));
        }
    }

    /// Has the record written if the test passes, unless it gave one before, which this returns.
    fn draft(&self, record: &Record) -> Option<Record> {
        let first = self.context.draft(self.full_path(), format::write(record))?;
        Some(format::read(&first).expect("what was just written can be read"))
    }

    #[track_caller]
    fn read(&self) -> Record {
        match files::read_text(&self.full_path()).map(|text| format::read(&text)) {
            Ok(Ok(record)) => record,
            Ok(Err(Damage { line, problem })) => {
                self.fail(&format!("is damaged at line {line}: {problem}"))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => self.fail("does not exist"),
            Err(error) => self.fail(&format!("cannot be read: {error}")),
        }
    }

    /// Not a panic, which would satisfy `#[should_panic]`.
    #[track_caller]
    fn fail(&self, problem: &str) -> ! {
        let mut words = vec!["cargo", "test"];
        words.extend(self.context.settings().target.cargo_arguments());
        words.extend(["--", "--regenerate"]);
        words.extend(self.context.test().iter().flat_map(|test| ["--exact", test]));
        let command = shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default();
        case::fail(format_args!(
            "reference file {} {problem}\nto write it from this test's result: {command}",
            self.path.display(),
        ))
    }
}

fn mismatch(actual: &Record, expected: &Record, tolerance: Tolerance) -> Option<String> {
    match (actual, expected) {
        (Record::Numbers(actual), Record::Numbers(expected)) => {
            difference(actual, expected, tolerance, true)
        }
        (Record::Text(actual), Record::Text(expected)) => (actual != expected)
            .then(|| format!("the text differs\n{}", diff::lines(expected, actual))),
        _ => {
            Some(format!("it holds {}, and the test gave {}", describe(expected), describe(actual)))
        }
    }
}

fn describe(record: &Record) -> String {
    match record {
        Record::Text(_) => "text".into(),
        Record::Numbers(flat) => {
            let kind = flat.numbers.first().map_or("numbers", |number| number.kind());
            format!("{kind} ({})", describe_shape(flat))
        }
    }
}
