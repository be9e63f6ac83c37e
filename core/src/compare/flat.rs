//! Nested numbers laid out in a row, with marks that keep their shape.

use super::number::Number;

/// A number, or numbers in some shape: what [`assert_close!`](crate::assert_close) compares.
///
/// Floats and integers have it, and so do slices, arrays, `Vec`s and tuples of whatever has it.
/// The features `num-complex`, `ndarray` and `nalgebra` add those crates' types. Two values need
/// not be of one type to be compared, only of one shape.
///
/// ```
/// use verdicts::{Flat, Numbers};
///
/// struct Fit {
///     slope: f64,
///     residuals: Vec<f64>,
/// }
///
/// impl Numbers for Fit {
///     fn lay_out(&self, flat: &mut Flat) {
///         flat.add(&(self.slope, &self.residuals));
///     }
/// }
///
/// let fit = Fit { slope: 0.1 + 0.2, residuals: vec![0.0, 1e-17] };
/// verdicts::assert_close!(fit, (0.3, [0.0, 0.0]), abs = 1e-12);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared as numbers",
    note = "for the types of num-complex, ndarray or nalgebra, turn on the feature of verdicts with \
            that name, and see that Cargo.lock holds only one version of the crate",
    note = "for a type of your own, implement `verdicts::Numbers`"
)]
pub trait Numbers {
    /// Adds all of this value's numbers to `flat`.
    fn lay_out(&self, flat: &mut Flat);
}

/// Collects the numbers of a value, and its shape. See [`Numbers`].
#[derive(Debug)]
pub struct Flat {
    pub(super) numbers: Vec<Number>,
    /// Each with the count of the numbers before it.
    pub(super) marks: Vec<(usize, Mark)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Open,
    Close,
    /// The length of an axis inside an empty one, which no list is there to show.
    Axis(usize),
}

impl Flat {
    pub(super) fn new() -> Self {
        Self { numbers: Vec::new(), marks: Vec::new() }
    }

    pub(super) fn of(value: &(impl Numbers + ?Sized)) -> Self {
        let mut flat = Self::new();
        flat.add(value);
        flat
    }

    /// Adds a number, a list of them, or any other [`Numbers`].
    pub fn add(&mut self, value: &(impl Numbers + ?Sized)) {
        value.lay_out(self);
    }

    /// Adds a list, whose items are whatever `fill` adds.
    pub fn list(&mut self, fill: impl FnOnce(&mut Self)) {
        self.mark(Mark::Open);
        fill(self);
        self.mark(Mark::Close);
    }

    /// Adds an array with axes of these lengths, from its items in row-major order.
    ///
    /// It equals nested lists of the same lengths. Panics if the items do not fill it exactly.
    pub fn array(&mut self, shape: &[usize], items: impl IntoIterator<Item: Numbers>) {
        let mut items = items.into_iter();
        self.axes(shape, &mut |flat| match items.next() {
            Some(item) => item.lay_out(flat),
            None => panic!("too few items for an array of shape {shape:?}"),
        });
        assert!(items.next().is_none(), "too many items for an array of shape {shape:?}");
    }

    fn axes(&mut self, shape: &[usize], add_item: &mut dyn FnMut(&mut Self)) {
        let [length, inner @ ..] = shape else { return add_item(self) };
        self.list(|flat| match length {
            0 => inner.iter().for_each(|&length| flat.mark(Mark::Axis(length))),
            _ => (0..*length).for_each(|_| flat.axes(inner, add_item)),
        });
    }

    pub(super) fn mark(&mut self, mark: Mark) {
        self.marks.push((self.numbers.len(), mark));
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { numbers: &self.numbers, marks: &self.marks, passed: 0 }
    }

    /// Such as `[2][17]`, for the item that comes after this many numbers and marks.
    pub(super) fn index(&self, numbers: usize, marks: usize) -> String {
        let (mut path, mut passed) = (vec![0], 0);
        for &(at, mark) in &self.marks[..marks] {
            let depth = path.len() - 1;
            path[depth] += at - passed;
            passed = at;
            match mark {
                Mark::Open => path.push(0),
                Mark::Close => {
                    path.pop();
                    path[depth - 1] += 1;
                }
                Mark::Axis(_) => {}
            }
        }
        let depth = path.len() - 1;
        path[depth] += numbers - passed;
        // Most values are one item, which needs no index.
        let is_whole = path[0] == 0 && (path.len() > 1 || self.numbers.len() == 1);
        path[usize::from(is_whole)..].iter().map(|index| format!("[{index}]")).collect()
    }

    pub(super) fn index_of_number(&self, position: usize) -> String {
        self.index(position, self.marks.partition_point(|(at, _)| *at <= position))
    }

    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        self.numbers.len() == other.numbers.len() && self.marks == other.marks
    }
}

/// Reads a [`Flat`] back, in the order that it was laid out.
#[derive(Clone)]
pub struct Cursor<'a> {
    numbers: &'a [Number],
    marks: &'a [(usize, Mark)],
    passed: usize,
}

impl Cursor<'_> {
    pub(super) fn is_done(&self) -> bool {
        self.numbers.is_empty() && self.marks.is_empty()
    }

    /// The next mark, if no number comes before it.
    pub(super) fn peek(&self) -> Option<Mark> {
        match self.marks {
            [(at, mark), ..] if *at == self.passed => Some(*mark),
            _ => None,
        }
    }

    pub(super) fn mark(&mut self) -> Option<Mark> {
        let (Some(mark), [_, rest @ ..]) = (self.peek(), self.marks) else { return None };
        self.marks = rest;
        Some(mark)
    }

    /// The next number, if no mark comes before it.
    pub(super) fn number(&mut self) -> Option<Number> {
        let (None, [number, rest @ ..]) = (self.peek(), self.numbers) else { return None };
        (self.numbers, self.passed) = (rest, self.passed + 1);
        Some(*number)
    }

    /// Reads a list, calling `item` for each of its items. Returns how many there were.
    pub(super) fn list(&mut self, item: &mut dyn FnMut(&mut Self) -> Option<()>) -> Option<usize> {
        let Some(Mark::Open) = self.mark() else { return None };
        let mut length = 0;
        loop {
            match self.peek() {
                Some(Mark::Close) => return self.mark().and(Some(length)),
                Some(Mark::Axis(_)) => _ = self.mark(),
                _ => {
                    item(self)?;
                    length += 1;
                }
            }
        }
    }

    /// The lengths of the next item, of its first item, and so on down.
    pub(super) fn shape(&self) -> Vec<usize> {
        let (mut shape, mut cursor) = (Vec::new(), self.clone());
        while let Some(length) = cursor.clone().list(&mut Self::skip) {
            shape.push(length);
            cursor.mark();
            while let Some(Mark::Axis(length)) = cursor.peek() {
                shape.push(length);
                cursor.mark();
            }
        }
        shape
    }

    fn skip(&mut self) -> Option<()> {
        if self.number().is_none() {
            self.list(&mut Self::skip)?;
        }
        Some(())
    }
}
