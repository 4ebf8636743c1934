//! The arguments that calls share, and the checks that keep the library inside each slice.
use crate::error::{invalid, Error, Result};
use crate::sys::*;
use crate::{Element, View};
use std::{mem::size_of, os::raw::c_void, ptr};

/// B, T, U and V. Decoders ignore `max_labels`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub batch: usize,
    pub max_frames: usize,
    pub max_labels: usize,
    pub classes: usize,
}

impl Shape {
    pub(crate) fn raw<T: Element>(&self) -> Result<rnnt_shape> {
        if self.classes == 0 {
            return Err(invalid("classes is 0".into()));
        }
        Ok(rnnt_shape {
            struct_size: size_of::<rnnt_shape>() as u32,
            dtype: T::DTYPE,
            batch: extent("batch", self.batch)?,
            max_frames: extent("max_frames", self.max_frames)?,
            max_labels: extent("max_labels", self.max_labels)?,
            classes: extent("classes", self.classes)?,
            ..Default::default()
        })
    }

    /// The first row of `rows`, which are (B, T, V), and the shape with their strides.
    pub(crate) fn raw_rows<T: Element>(
        &self,
        name: &str,
        rows: View<T, 2>,
    ) -> Result<(*const c_void, rnnt_shape)> {
        let shape = self.raw::<T>()?;
        let (first, strides) = rows.raw(name, &[self.batch, self.max_frames, self.classes])?;
        Ok((first, rnnt_shape { strides, ..shape }))
    }

    /// What a stream is fed.
    pub(crate) fn chunk(max_frames: usize, classes: usize) -> Self {
        Self { batch: 1, max_frames, max_labels: 0, classes }
    }
}

/// The transcripts and lengths of a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch<'a> {
    pub shape: Shape,
    /// (B, U).
    pub labels: &'a [i32],
    pub input_lengths: &'a [i32],
    pub label_lengths: &'a [i32],
    /// Nonzero selects pruned logits, (B, T, band_width, V), with `band_starts`, (B, T).
    pub band_width: usize,
    pub band_starts: Option<&'a [i32]>,
    /// (B, U, 2): the first and the last frame at which a transducer may emit each label.
    pub label_windows: Option<&'a [i32]>,
}

impl Batch<'_> {
    pub(crate) fn raw<T: Element>(&self) -> Result<rnnt_shape> {
        let shape =
            rnnt_shape { band_width: extent("band_width", self.band_width)?, ..self.shape.raw::<T>()? };
        let Shape { batch, max_frames, max_labels, .. } = self.shape;
        expect("labels", Some(self.labels), &[batch, max_labels])?;
        expect("input_lengths", Some(self.input_lengths), &[batch])?;
        expect("label_lengths", Some(self.label_lengths), &[batch])?;
        expect("band_starts", self.band_starts, &[batch, max_frames])?;
        expect("label_windows", self.label_windows, &[batch, max_labels, 2])?;
        Ok(shape)
    }

    pub(crate) fn transducer_extents(&self) -> [usize; 4] {
        let rows = if self.band_width > 0 { self.band_width } else { self.shape.max_labels + 1 };
        [self.shape.batch, self.shape.max_frames, rows, self.shape.classes]
    }

    pub(crate) fn refuse_band(&self, taker: &str) -> Result<()> {
        if self.band_width > 0 || self.band_starts.is_some() || self.label_windows.is_some() {
            return Err(invalid(format!("{taker} takes no band_width, band_starts or label_windows")));
        }
        Ok(())
    }

    pub(crate) fn ctc_extents(&self) -> Result<[usize; 3]> {
        self.refuse_band("CTC")?;
        Ok([self.shape.batch, self.shape.max_frames, self.shape.classes])
    }
}

/// Which paths a transducer has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lattice {
    #[default]
    Regular = 0,
    Modified = 1,
    Constrained = 2,
    Tdt = 3,
    MultiBlank = 4,
}

/// The fields of `rnnt_options`, and three that a transducer's model takes when it is made.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub blank: i32,
    pub num_threads: i32,
    /// Use the input as given, with no log-softmax.
    pub log_probs: bool,
    /// Add to the gradients instead of overwriting them.
    pub accumulate: bool,
    pub zero_infinity: bool,
    pub clamp: f64,
    pub occupancy_floor: f64,
    pub fastemit_lambda: f64,
    pub delay_penalty: f64,
    pub lattice: Lattice,
    pub durations: Vec<i32>,
    pub sigma: f64,
    /// For `TransducerModel`: `Some(false)` gives the textbook search, and `None` suits the kind of model.
    pub rescue: Option<bool>,
    /// For `TransducerModel`: subtracted from the blank's logit.
    pub blank_penalty: f64,
    /// For `TransducerModel`: tokens that are never written.
    pub suppress: Vec<i32>,
}

impl Options {
    pub(crate) fn raw(&self) -> Result<rnnt_options> {
        let count = self.durations.len();
        let mut durations = [0; RNNT_MAX_DURATIONS as usize];
        durations
            .get_mut(..count)
            .ok_or_else(|| invalid(format!("durations has {count} elements, above {RNNT_MAX_DURATIONS}")))?
            .copy_from_slice(&self.durations);
        Ok(rnnt_options {
            struct_size: size_of::<rnnt_options>() as u32,
            loc: RNNT_CPU,
            stream: ptr::null_mut(),
            blank: self.blank,
            num_threads: self.num_threads,
            input_kind: self.log_probs.into(),
            gradient_mode: self.accumulate.into(),
            zero_infinity: self.zero_infinity.into(),
            max_kernels: RNNT_KERNELS_BEST,
            clamp: self.clamp,
            occupancy_floor: self.occupancy_floor,
            fastemit_lambda: self.fastemit_lambda,
            delay_penalty: self.delay_penalty,
            lattice: self.lattice as i32,
            duration_count: count as i32,
            durations,
            sigma: self.sigma,
        })
    }
}

pub(crate) fn extent(name: &str, value: usize) -> Result<i64> {
    if value > 1 << 29 {
        return Err(invalid(format!("{name} is {value}, above 2^29")));
    }
    Ok(value as i64)
}

fn product(extents: &[usize]) -> Result<usize> {
    extents
        .iter()
        .try_fold(1usize, |count, &extent| count.checked_mul(extent))
        .ok_or_else(|| invalid(format!("the product of the extents {extents:?} overflows")))
}

pub(crate) fn expect<T>(name: &str, slice: Option<&[T]>, extents: &[usize]) -> Result<()> {
    match slice {
        Some(slice) if slice.len() != product(extents)? => {
            Err(invalid(format!("{name} has {} elements, but its extents are {extents:?}", slice.len())))
        }
        _ => Ok(()),
    }
}

/// An empty vector with room for the extents. Workspaces stay so, as only the library reads them.
pub(crate) fn reserve<T>(extents: &[usize]) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(product(extents)?).map_err(|error| Error {
        status: RNNT_OUT_OF_MEMORY,
        message: format!("{extents:?} elements: {error}"),
    })?;
    Ok(vector)
}

pub(crate) fn zeros<T: Clone + Default>(extents: &[usize]) -> Result<Vec<T>> {
    let mut vector = reserve(extents)?;
    vector.resize(product(extents)?, T::default());
    Ok(vector)
}

pub(crate) fn input<T>(slice: Option<&[T]>) -> *const T {
    slice.map_or(ptr::null(), <[T]>::as_ptr)
}

pub(crate) fn output<T>(slice: Option<&mut [T]>) -> *mut T {
    slice.map_or(ptr::null_mut(), <[T]>::as_mut_ptr)
}
