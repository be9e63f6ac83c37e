//! [`Numbers`](super::Numbers) for the types of other crates, each behind its feature.

#[cfg(any(feature = "ndarray", feature = "nalgebra"))]
mod arrays {
    use crate::compare::flat::Cursor;
    use crate::compare::numbers::Rebuild;

    /// Reads the items of an array of this shape, in row-major order.
    pub fn read<T: Rebuild>(cursor: &mut Cursor, shape: &[usize]) -> Option<Vec<T::Owned>> {
        let mut items = Vec::new();
        fill::<T>(cursor, shape, &mut items).and(Some(items))
    }

    fn fill<T: Rebuild>(
        cursor: &mut Cursor,
        shape: &[usize],
        items: &mut Vec<T::Owned>,
    ) -> Option<()> {
        let [length, inner @ ..] = shape else {
            return T::rebuild(cursor).map(|item| items.push(item));
        };
        (cursor.list(&mut |cursor| fill::<T>(cursor, inner, items))? == *length).then_some(())
    }
}

#[cfg(feature = "num-complex")]
mod with_num_complex {
    use num_complex::Complex;

    use crate::compare::flat::{Cursor, Flat, Numbers};
    use crate::compare::number::Number;
    use crate::compare::numbers::Rebuild;

    macro_rules! complex {
        ($($float:ty => $variant:ident),*) => {$(
            impl Numbers for Complex<$float> {
                fn lay_out(&self, flat: &mut Flat) {
                    flat.numbers.push(Number::$variant(self.re, self.im));
                }
            }

            impl Rebuild for Complex<$float> {
                type Owned = Self;

                fn rebuild(cursor: &mut Cursor) -> Option<Self> {
                    let Number::$variant(re, im) = cursor.number()? else { return None };
                    Some(Self { re, im })
                }
            }
        )*};
    }
    complex!(f32 => Complex32, f64 => Complex64);
}

#[cfg(feature = "ndarray")]
mod with_ndarray {
    use ndarray::{Array, ArrayBase, ArrayD, Data, Dimension};

    use super::arrays;
    use crate::compare::flat::{Cursor, Flat, Numbers};
    use crate::compare::numbers::Rebuild;

    impl<T: Numbers, S: Data<Elem = T>, D: Dimension> Numbers for ArrayBase<S, D> {
        fn lay_out(&self, flat: &mut Flat) {
            flat.array(self.shape(), self.iter());
        }
    }

    impl<T: Rebuild, S: Data<Elem = T>, D: Dimension> Rebuild for ArrayBase<S, D> {
        type Owned = Array<T::Owned, D>;

        fn rebuild(cursor: &mut Cursor) -> Option<Self::Owned> {
            let mut shape = cursor.shape();
            // Any further axes are the items' own.
            shape.truncate(D::NDIM.unwrap_or(usize::MAX));
            let items = arrays::read::<T>(cursor, &shape)?;
            ArrayD::from_shape_vec(shape, items).ok()?.into_dimensionality().ok()
        }
    }
}

#[cfg(feature = "nalgebra")]
mod with_nalgebra {
    use nalgebra::{DMatrix, DVector, Dim, Matrix, Point, RawStorage, SMatrix, Scalar};

    use super::arrays;
    use crate::compare::flat::{Cursor, Flat, Numbers};
    use crate::compare::numbers::Rebuild;

    /// A type that can only have one column is a plain list.
    impl<T: Numbers, R: Dim, C: Dim, S: RawStorage<T, R, C>> Numbers for Matrix<T, R, C, S> {
        fn lay_out(&self, flat: &mut Flat) {
            let (rows, columns) = self.shape();
            let axes = if C::try_to_usize() == Some(1) { 1 } else { 2 };
            let items = (0..rows * columns).map(|at| &self[(at / columns, at % columns)]);
            flat.array(&[rows, columns][..axes], items);
        }
    }

    impl<T: Numbers + Scalar, const D: usize> Numbers for Point<T, D> {
        fn lay_out(&self, flat: &mut Flat) {
            flat.add(&self.coords);
        }
    }

    impl<T: Rebuild<Owned: Scalar>, const R: usize, const C: usize> Rebuild for SMatrix<T, R, C> {
        type Owned = SMatrix<T::Owned, R, C>;

        fn rebuild(cursor: &mut Cursor) -> Option<Self::Owned> {
            let items = arrays::read::<T>(cursor, &[R, C][..if C == 1 { 1 } else { 2 }])?;
            Some(SMatrix::from_row_slice(&items))
        }
    }

    impl<T: Rebuild<Owned: Scalar>> Rebuild for DMatrix<T> {
        type Owned = DMatrix<T::Owned>;

        fn rebuild(cursor: &mut Cursor) -> Option<Self::Owned> {
            let [rows, columns, ..] = cursor.shape()[..] else { return None };
            let items = arrays::read::<T>(cursor, &[rows, columns])?;
            Some(DMatrix::from_row_slice(rows, columns, &items))
        }
    }

    impl<T: Rebuild<Owned: Scalar>> Rebuild for DVector<T> {
        type Owned = DVector<T::Owned>;

        fn rebuild(cursor: &mut Cursor) -> Option<Self::Owned> {
            Vec::<T>::rebuild(cursor).map(DVector::from_vec)
        }
    }
}
