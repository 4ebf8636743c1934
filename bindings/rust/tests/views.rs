//! Strided scores and gradients, against the same numbers in C order.
mod common;

use common::*;
use librnnt::*;

/// What lies between rows. A read of it would spoil the result, and a write would show.
const GAP: f32 = 1e9;

/// `dense`, with its rows where the offset and the strides put them.
fn scatter(dense: &[f32], extents: &[usize], offset: usize, strides: &[isize]) -> Vec<f32> {
    let mut buffer = vec![GAP; 400];
    for (mut row, values) in dense.chunks(V).enumerate() {
        let mut start = offset as isize;
        for (extent, stride) in extents.iter().zip(strides).rev() {
            (start, row) = (start + (row % extent) as isize * stride, row / extent);
        }
        buffer[start as usize..][..V].copy_from_slice(values);
    }
    buffer
}

// Time first; within a larger buffer; backwards in time; backwards in both.
const FRAME_LAYOUTS: [(usize, [isize; 2]); 4] = [(0, [4, 8]), (3, [50, 7]), (16, [20, -4]), (396, [-30, -5])];
const CELL_LAYOUTS: [(usize, [isize; 3]); 3] = [(0, [12, 24, 4]), (5, [150, 25, 6]), (396, [-4, -40, -9])];

#[test]
fn ctc_in_any_layout() -> Result<()> {
    let (dense, mut gradients, options) = (noise(B * T * V), vec![0.; B * T * V], Options::default());
    let costs = ctc_loss(&dense, Some(&mut gradients), None, &BATCH, &options)?.costs;
    for (offset, strides) in FRAME_LAYOUTS {
        let buffer = scatter(&dense, &[B, T], offset, &strides);
        let scores = View::strided(&buffer, offset, strides);
        assert_eq!(decode_and_align(scores)?, decode_and_align(View::new(&dense))?);
        assert_eq!(stream_and_align(scores)?, stream_and_align(View::new(&dense[..T * V]))?);
        for (offset, strides) in FRAME_LAYOUTS {
            let mut written = vec![GAP; 400];
            let view = ViewMut::strided(&mut written, offset, strides);
            assert_eq!(ctc_loss_view(scores, Some(view), None, &BATCH, &options)?.costs, costs);
            assert_eq!(written, scatter(&gradients, &[B, T], offset, &strides));
        }
    }
    Ok(())
}

#[test]
fn transducers_in_any_layout() -> Result<()> {
    let (extents, dense, options) = ([B, T, U + 1], noise(B * T * (U + 1) * V), Options::default());
    let mut gradients = dense.clone();
    let costs = transducer_loss(&dense, Some(&mut gradients), None, &BATCH, &options)?.costs;
    for (layout, (to_offset, to_strides)) in
        CELL_LAYOUTS.into_iter().zip(CELL_LAYOUTS.into_iter().cycle().skip(1))
    {
        let (buffer, mut written) = (scatter(&dense, &extents, layout.0, &layout.1), vec![GAP; 400]);
        let scores = View::strided(&buffer, layout.0, layout.1);
        let view = ViewMut::strided(&mut written, to_offset, to_strides);
        assert_eq!(transducer_loss_view(scores, Some(view), None, &BATCH, &options)?.costs, costs);
        assert_eq!(written, scatter(&gradients, &extents, to_offset, &to_strides));
        assert_eq!(align_lattices(scores)?, align_lattices(View::new(&dense))?);
    }
    Ok(())
}

#[test]
fn strides_of_zero_repeat_a_row() -> Result<()> {
    // To the library, all zeros mean C order, which would leave this slice.
    let row = noise(V);
    let (repeated, options) = (row.repeat(B * T), Options::default());
    assert_eq!(decode_and_align(View::strided(&row, 0, [0, 0]))?, decode_and_align(View::new(&repeated))?);
    let loss = ctc_loss_view(View::strided(&row, 0, [0, 0]), None, None, &BATCH, &options)?;
    assert_eq!(loss.costs, ctc_loss(&repeated, None, None, &BATCH, &options)?.costs);
    fails(align_lattices(View::strided(&row, 0, [0; 3])), "the strides of logits are all 0");
    Ok(())
}

#[test]
fn rows_outside_the_slice_are_an_error() {
    let (dense, options) = (noise(B * T * V), Options::default());
    fails(decode_and_align(View::strided(&dense, 1, [20, 4])), "reach from index 1 to 40");
    fails(decode_and_align(View::strided(&dense, 15, [20, -4])), "reach from index -1 to 38");
    fails(decode_and_align(View::new(&dense[1..])), "logits has 39 elements");
    let (most, least) = (isize::MAX, isize::MIN);
    // Four steps of the last stride wrap to 0.
    for (offset, strides) in
        [(usize::MAX, [0, 0]), (0, [most, most]), (0, [most, least]), (0, [0, least / -2])]
    {
        let scores = View::strided(&dense, offset, strides);
        fails(decode_and_align(scores), "reach from");
        fails(stream_and_align(scores), "reach from");
        fails(align_lattices(View::strided(&dense, offset, [0, strides[1], 1])), "reach from");
        let mut gradients = dense.clone();
        let view = ViewMut::strided(&mut gradients, offset, strides);
        fails(
            ctc_loss_view(View::new(&dense), Some(view), None, &BATCH, &options),
            "gradients has 40 elements",
        );
    }
}

#[test]
fn gradients_may_not_overlap() {
    let (dense, mut gradients) = (noise(B * T * V), vec![GAP; 400]);
    for strides in [[0, 0], [0, 4], [20, 3], [4, 4]] {
        let view = ViewMut::strided(&mut gradients, 0, strides);
        fails(ctc_loss_view(View::new(&dense), Some(view), None, &BATCH, &Options::default()), "overlap");
    }
    assert_eq!(gradients, [GAP; 400]);
}

#[test]
fn unused_strides_may_be_anything() -> Result<()> {
    let dense = noise(T * V);
    assert_eq!(
        stream_and_align(View::strided(&dense, 0, [isize::MIN, 4]))?,
        stream_and_align(View::new(&dense))?
    );
    Stream::new(V, &SEARCH, &Options::default())?.feed_view(View::<f32, 2>::strided(&[], 7, [9, 9]), 0)
}
