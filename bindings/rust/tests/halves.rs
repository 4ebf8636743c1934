//! float16 and bfloat16, against float32.
mod common;

use common::*;
use librnnt::*;

/// Checks every value, and both sides of every tie. `widen` must be right for the rest to mean anything.
fn check_rounding(narrow: fn(f32) -> u16, widen: fn(u16) -> f32, infinity: u16) {
    for bits in 0..infinity {
        let value = widen(bits);
        let step = if bits + 1 < infinity { widen(bits + 1) - value } else { value - widen(bits - 1) };
        let tie = (value + step / 2.).to_bits();
        let found = [value.to_bits(), tie - 1, tie, tie + 1].map(|wide| narrow(f32::from_bits(wide)));
        assert_eq!(found, [bits, bits, bits + bits % 2, bits + 1]);
        assert_eq!((narrow(-value), widen(bits | 0x8000).to_bits()), (bits | 0x8000, (-value).to_bits()));
    }
    assert_eq!([f32::MAX, f32::INFINITY, f32::from_bits(1)].map(narrow), [infinity, infinity, 0]);
    assert_eq!(widen(infinity | 0x8000), f32::NEG_INFINITY);
    assert!((infinity + 1..0x8000).all(|bits| widen(bits).is_nan()));
    assert!([0x7f80_0001, u32::MAX].iter().all(|&nan| widen(narrow(f32::from_bits(nan))).is_nan()));
}

#[test]
fn conversions() {
    for bits in 0..0x7c00u16 {
        let (exponent, fraction) = (i32::from(bits >> 10), f32::from(bits & 0x3ff));
        let expected = (fraction + if exponent > 0 { 1024. } else { 0. }) * 2f32.powi(exponent.max(1) - 25);
        assert_eq!(F16::from_bits(bits).to_f32(), expected);
    }
    assert_eq!(f32::from(Bf16::from_bits(0xc049)), -3.140625);
    check_rounding(|value| F16::from_f32(value).to_bits(), |bits| F16::from_bits(bits).to_f32(), 0x7c00);
    check_rounding(|value| Bf16::from_f32(value).to_bits(), |bits| Bf16::from_bits(bits).to_f32(), 0x7f80);
}

#[test]
fn bits_are_not_copied() {
    let mut bits = [0x3c00, 0];
    assert_eq!(F16::from_bits_slice(&bits), [F16::from_f32(1.), F16::from_f32(-0.)]);
    Bf16::from_bits_slice_mut(&mut bits)[1] = Bf16::from_f32(1.);
    assert_eq!(bits, [0x3c00, 0x3f80]);
}

/// The costs and gradients of the three losses.
fn losses<Stored: Element<Cost = f32> + Into<f32>>(store: fn(f32) -> Stored) -> Result<[Vec<f32>; 2]> {
    let scores: Vec<_> = noise(B * T * (U + 1) * V).into_iter().map(store).collect();
    let (frames, scales, options) = (&scores[..B * T * V], Some(&[0.5, -1.][..]), &Options::default());
    let (mut of_cells, mut of_frames, mut of_encoder) = (scores.clone(), frames.to_vec(), frames.to_vec());
    let (predictor, weight) = (&scores[..B * (U + 1) * V], &scores[..V * V]);
    // Without an activation, the hidden layer is exact in every type.
    let activation = Activation::Identity;
    let joiner = Joiner { encoder: frames, predictor, weight, width: V, activation, ..Default::default() };
    let wanted = JoinerGradients { encoder: Some(&mut of_encoder), ..Default::default() };
    let costs = [
        transducer_loss_view(View::new(&scores), Some(ViewMut::new(&mut of_cells)), scales, &BATCH, options)?,
        ctc_loss_view(View::new(frames), Some(ViewMut::new(&mut of_frames)), scales, &BATCH, options)?,
        joint_loss_with(&joiner, JoinerSettings::default(), Some(wanted), scales, &BATCH, options)?,
    ];
    let gradients = [of_cells, of_frames, of_encoder].concat().into_iter().map(Into::into);
    Ok([costs.map(|loss| loss.costs).concat(), gradients.collect()])
}

fn results<Stored: Element>(store: fn(f32) -> Stored) -> Result<[String; 4]> {
    let scores: Vec<_> = noise(B * T * (U + 1) * V).into_iter().map(store).collect();
    let (frames, scorer, options) = (&scores[..B * T * V], text_scorer(None), Options::default());
    let decoded =
        transducer_decode(frames, LENGTHS, SHAPE, &transducer(store), &scorer, &TRANSDUCER_SEARCH, &options)?;
    Ok([
        decode_and_align(View::new(frames))?,
        stream_and_align(View::strided(&scores, 1, [0, 9]))?,
        align_lattices(View::new(&scores))?,
        format!("{decoded:?}"),
    ])
}

/// `spacing` is the gap between the type's values just above 1.
fn check_against_f32<Stored: Element<Cost = f32> + Into<f32>>(
    store: fn(f32) -> Stored,
    spacing: f32,
) -> Result<()> {
    for ((found, expected), tolerance) in
        losses(store)?.iter().zip(losses(|value| value)?).zip([1e-5, spacing])
    {
        for (found, expected) in found.iter().zip(expected) {
            assert!(
                (found - expected).abs() <= tolerance * expected.abs().max(1.),
                "{found} is not {expected}"
            );
        }
    }
    assert_eq!(results(store)?, results(|value| value)?);
    Ok(())
}

#[test]
fn halves_give_the_results_of_float32() -> Result<()> {
    check_against_f32(F16::from_f32, 1. / 1024.)?;
    check_against_f32(Bf16::from_f32, 1. / 128.)
}
