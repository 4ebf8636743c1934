//! Scores and gradients with strides, and the check that keeps the library inside their slices.
use crate::arguments::expect;
use crate::error::{invalid, Result};
use std::{os::raw::c_void, ptr::null_mut};

/// Scores in a slice, in any order of their rows. A row is the V scores of one frame or cell, side by side.
///
/// `AXES` counts the axes that choose a row: 2 for (B, T, V), and 3 for a transducer's (B, T, U + 1, V).
/// The call that takes a view knows its extents, and fails if a row would lie outside the slice.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T, const AXES: usize> {
    values: &'a [T],
    layout: Option<Layout<AXES>>,
}

impl<'a, T, const AXES: usize> View<'a, T, AXES> {
    /// The whole slice, in C order.
    pub fn new(values: &'a [T]) -> Self {
        Self { values, layout: None }
    }

    /// Row (b, t, u) begins at `values[offset + b * strides[0] + t * strides[1] + u * strides[2]]`.
    /// Strides may be negative or zero, except that a transducer's may not all be zero.
    pub fn strided(values: &'a [T], offset: usize, strides: [isize; AXES]) -> Self {
        Self { values, layout: Some(Layout { offset, strides }) }
    }

    /// The first row, and the strides for `rnnt_shape`. The last extent is the length of a row.
    pub(crate) fn raw(&self, name: &str, extents: &[usize]) -> Result<(*const c_void, [i64; 3])> {
        let (offset, strides) = locate(name, self.values, self.layout, extents)?;
        Ok((self.values.as_ptr().wrapping_add(offset).cast(), strides))
    }
}

/// A [`View`] for gradients. Its rows may not overlap, and what lies between them is left alone.
#[derive(Debug)]
pub struct ViewMut<'a, T, const AXES: usize> {
    values: &'a mut [T],
    layout: Option<Layout<AXES>>,
}

impl<'a, T, const AXES: usize> ViewMut<'a, T, AXES> {
    /// The whole slice, in C order.
    pub fn new(values: &'a mut [T]) -> Self {
        Self { values, layout: None }
    }

    /// As in [`View::strided`].
    pub fn strided(values: &'a mut [T], offset: usize, strides: [isize; AXES]) -> Self {
        Self { values, layout: Some(Layout { offset, strides }) }
    }

    /// As in [`View::raw`], or null without a view. The library itself refuses rows that overlap.
    pub(crate) fn raw(view: Option<Self>, extents: &[usize]) -> Result<(*mut c_void, [i64; 3])> {
        view.map_or(Ok((null_mut(), C_ORDER)), |view| {
            let (offset, strides) = locate("gradients", view.values, view.layout, extents)?;
            Ok((view.values.as_mut_ptr().wrapping_add(offset).cast(), strides))
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Layout<const AXES: usize> {
    offset: usize,
    strides: [isize; AXES],
}

const C_ORDER: [i64; 3] = [0; 3];

/// The offset and the strides to give the library, once every row is known to lie within `values`.
fn locate<T, const AXES: usize>(
    name: &str,
    values: &[T],
    layout: Option<Layout<AXES>>,
    extents: &[usize],
) -> Result<(usize, [i64; 3])> {
    let Layout { offset, strides } = match layout {
        None => return expect(name, Some(values), extents).map(|()| (0, C_ORDER)),
        Some(_) if extents.contains(&0) => return Ok((0, C_ORDER)),
        Some(layout) => layout,
    };
    // Callers have held extents to about 2^29, so these sums cannot overflow.
    let (mut first, mut last) = (offset as i128, offset as i128 + extents[AXES] as i128 - 1);
    // An axis with one row takes no step. 1 stands for its stride, as all zeros would mean C order.
    let mut raw = [1; 3];
    for axis in (0..AXES).filter(|&axis| extents[axis] > 1) {
        let reach = (extents[axis] as i128 - 1) * strides[axis] as i128;
        (first, last, raw[axis]) = (first + reach.min(0), last + reach.max(0), strides[axis] as i64);
    }
    if first < 0 || last >= values.len() as i128 {
        return Err(invalid(format!(
            "{name} has {} elements, but offset {offset}, strides {strides:?} and extents {extents:?} \
             reach from index {first} to {last}",
            values.len()
        )));
    }
    if raw == C_ORDER {
        return Err(invalid(format!("the strides of {name} are all 0")));
    }
    Ok((offset, raw))
}
