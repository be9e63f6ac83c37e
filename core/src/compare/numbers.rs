//! Lays out the standard library's types as numbers, and rebuilds them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::flat::{Cursor, Flat, Numbers};
use super::number::Number;

/// The reverse of [`Numbers`].
pub trait Rebuild: Numbers {
    type Owned;

    /// `None` if the numbers are of another type or shape.
    fn rebuild(cursor: &mut Cursor) -> Option<Self::Owned>;
}

macro_rules! scalars {
    ($variant:ident as $held:ty: $($scalar:ty),*) => {$(
        impl Numbers for $scalar {
            fn lay_out(&self, flat: &mut Flat) {
                flat.numbers.push(Number::$variant(*self as $held));
            }
        }

        impl Rebuild for $scalar {
            type Owned = Self;

            fn rebuild(cursor: &mut Cursor) -> Option<Self> {
                let Number::$variant(value) = cursor.number()? else { return None };
                value.try_into().ok()
            }
        }
    )*};
}
scalars!(F32 as f32: f32);
scalars!(F64 as f64: f64);
scalars!(Integer as i128: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);

macro_rules! lists {
    ($([$($size:tt)*] $list:ty => $owned:ty),*) => {$(
        impl<T: Numbers, $($size)*> Numbers for $list {
            fn lay_out(&self, flat: &mut Flat) {
                flat.list(|flat| self.iter().for_each(|item| item.lay_out(flat)));
            }
        }

        impl<T: Rebuild, $($size)*> Rebuild for $list {
            type Owned = $owned;

            fn rebuild(cursor: &mut Cursor) -> Option<$owned> {
                let mut items = Vec::new();
                cursor.list(&mut |cursor| T::rebuild(cursor).map(|item| items.push(item)))?;
                items.try_into().ok()
            }
        }
    )*};
}
lists!(
    [] [T] => Vec<T::Owned>,
    [] Vec<T> => Vec<T::Owned>,
    [] VecDeque<T> => VecDeque<T::Owned>,
    [const N: usize] [T; N] => [T::Owned; N]
);

macro_rules! pointers {
    ($($pointer:ty $(where T: $bound:ident)?),*) => {$(
        impl<T: Numbers + ?Sized $(+ $bound)?> Numbers for $pointer {
            fn lay_out(&self, flat: &mut Flat) {
                T::lay_out(self, flat);
            }
        }

        impl<T: Rebuild + ?Sized $(+ $bound)?> Rebuild for $pointer {
            type Owned = <T as Rebuild>::Owned;

            fn rebuild(cursor: &mut Cursor) -> Option<<T as Rebuild>::Owned> {
                T::rebuild(cursor)
            }
        }
    )*};
}
pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Cow<'_, T> where T: ToOwned);

macro_rules! tuples {
    ($(($($item:ident $field:tt),*))*) => {$(
        impl<$($item: Numbers),*> Numbers for ($($item,)*) {
            fn lay_out(&self, flat: &mut Flat) {
                flat.list(|flat| { $(self.$field.lay_out(flat);)* });
            }
        }

        impl<$($item: Rebuild),*> Rebuild for ($($item,)*) {
            type Owned = ($($item::Owned,)*);

            fn rebuild(cursor: &mut Cursor) -> Option<Self::Owned> {
                let mut tuple = None;
                let count = cursor.list(&mut |cursor| {
                    tuple = Some(($($item::rebuild(cursor)?,)*));
                    Some(())
                })?;
                tuple.filter(|_| count == 1)
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
