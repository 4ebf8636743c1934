//! Decoding a tiny transducer, against a plain greedy loop.
mod common;

use common::fails;
use librnnt::*;
use std::sync::Arc;

const TOKENS: [&str; 4] = ["▁a", "b", "▁c", "<blk>"];
const BLANK: usize = 3;
const DURATIONS: [i32; 3] = [0, 1, 2];
const FRAMES: usize = 20;
const MAX_SYMBOLS: i32 = 3;
// The widths of the encoder, the embedding, the LSTM and the joiner.
const E: usize = 5;
const I: usize = 2;
const H: usize = 3;
const J: usize = 6;
const SHAPE: Shape = Shape { batch: 1, max_frames: FRAMES, max_labels: 0, classes: E };

/// Arbitrary numbers, which the name seeds.
fn tensor(name: &str, length: usize) -> Vec<f32> {
    let seed = name.bytes().map(usize::from).sum::<usize>();
    (seed..seed + length).map(|index| (index * index * 37 % 201) as f32 / 67. - 1.5).collect()
}

fn product(name: &str, rows: usize, vector: &[f32]) -> Vec<f32> {
    let dot = |row: &[f32]| row.iter().zip(vector).map(|(a, b)| a * b).sum();
    tensor(name, rows * vector.len()).chunks(vector.len()).map(dot).collect()
}

fn sum(a: Vec<f32>, b: Vec<f32>) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// From the hidden units and cells before `token` to those after it.
fn lstm(token: usize, state: &[f32]) -> Vec<f32> {
    let input = product("lstm.0.input_weight", 4 * H, &tensor("embedding", 4 * I)[token * I..][..I]);
    let gates = sum(input, product("lstm.0.hidden_weight", 4 * H, &state[..H]));
    let gate = |index: usize| 1. / (1. + (-gates[index]).exp());
    let cell = |i: usize| gate(H + i) * state[H + i] + gate(i) * gates[2 * H + i].tanh();
    (0..H).map(|i| gate(3 * H + i) * cell(i).tanh()).chain((0..H).map(cell)).collect()
}

/// The best class and its probability.
fn best(logits: &[f32]) -> (usize, f32) {
    let mut order: Vec<_> = (0..logits.len()).collect();
    order.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
    assert!(logits[order[0]] - logits[order[1]] > 1e-3, "rounding could decide this step");
    (order[0], 1. / logits.iter().map(|logit| (logit - logits[order[0]]).exp()).sum::<f32>())
}

/// Each token, with its start, end and confidence.
fn plain_greedy(durations: &[i32]) -> Vec<(i32, usize, usize, f32)> {
    let (encoder, mut state) = (tensor("frames", FRAMES * E), lstm(BLANK, &[0.; 2 * H]));
    let (mut found, mut frame, mut symbols) = (vec![], 0, 0);
    while frame < FRAMES {
        let heard = product("encoder_projection.weight", J, &encoder[frame * E..][..E]);
        let hidden = sum(heard, product("predictor_projection.weight", J, &state[..H]));
        let hidden: Vec<_> = hidden.iter().map(|unit| unit.max(0.)).collect();
        let classes = 4 + durations.len();
        let logits = sum(product("output.weight", classes, &hidden), tensor("output.bias", classes));
        let (token, confidence) = best(&logits[..4]);
        let duration = (!durations.is_empty()).then(|| durations[best(&logits[4..]).0] as usize);
        if token != BLANK {
            found.push((token as i32, frame, frame + duration.unwrap_or(1), confidence));
            (state, symbols) = (lstm(token, &state), symbols + 1);
        }
        let step = duration.unwrap_or(0).max((token == BLANK || symbols == MAX_SYMBOLS).into());
        if step > 0 {
            (frame, symbols) = (frame + step, 0);
        }
    }
    found
}

/// The same LSTM as a callback, which first asks `check` about each token.
struct OwnLstm<Check>(Check);

impl<Check: Fn(i32) -> bool + Send + Sync + 'static> Predictor for OwnLstm<Check> {
    fn state_width(&self) -> usize {
        2 * H
    }

    fn advance(&self, steps: PredictorSteps) -> std::result::Result<(), Box<dyn std::error::Error>> {
        for (row, &token) in steps.tokens.iter().enumerate() {
            if !self.0(token) {
                return Err(format!("no token {token}").into());
            }
            let next = lstm(token.try_into().unwrap_or(BLANK), &steps.states[row * 2 * H..][..2 * H]);
            steps.next_states[row * 2 * H..][..2 * H].copy_from_slice(&next);
            steps.outputs[row * H..][..H].copy_from_slice(&next[..H]);
        }
        Ok(())
    }
}

fn weights(durations: &[i32], with_lstm: bool) -> Result<Weights> {
    let (mut weights, classes) = (Weights::new()?, 4 + durations.len());
    let all = [
        ("output.weight", &[classes, J][..]),
        ("output.bias", &[classes]),
        ("encoder_projection.weight", &[J, E]),
        ("predictor_projection.weight", &[J, H]),
        ("embedding", &[4, I]),
        ("lstm.0.input_weight", &[4 * H, I]),
        ("lstm.0.hidden_weight", &[4 * H, H]),
    ];
    for &(name, extents) in &all[..if with_lstm { 7 } else { 4 }] {
        weights.set(name, &tensor(name, extents.iter().product()), extents)?;
    }
    Ok(weights)
}

const DESIGN: TransducerDesign =
    TransducerDesign { activation: AnyActivation::Relu, starts_from_zeros: false, weight_bits: 0 };

fn lattice(durations: &[i32]) -> Options {
    let lattice = if durations.is_empty() { Lattice::Regular } else { Lattice::Tdt };
    Options { blank: BLANK as i32, lattice, durations: durations.to_vec(), ..Default::default() }
}

fn built_in(durations: &[i32]) -> Result<TransducerModel> {
    TransducerModel::new(&weights(durations, true)?, &DESIGN, &lattice(durations))
}

fn with_callback(durations: &[i32], predictor: impl Predictor) -> Result<TransducerModel> {
    TransducerModel::with_predictor(&weights(durations, false)?, predictor, &DESIGN, &lattice(durations))
}

fn scorer() -> Result<TextScorer> {
    TextScorer::new(&Vocabulary::new(&TOKENS, BLANK as i32)?, &Language::default())
}

fn search(beam_width: i32) -> TransducerSearch<'static> {
    TransducerSearch {
        search: Search { beam_width, nbest: beam_width, ..Default::default() },
        max_symbols: MAX_SYMBOLS,
    }
}

fn decode(model: &TransducerModel, beam_width: i32) -> Result<Transcription> {
    let (frames, search) = (tensor("frames", FRAMES * E), search(beam_width));
    Ok(transducer_decode(&frames, &[FRAMES as i32], SHAPE, model, &scorer()?, &search, &Options::default())?
        .remove(0))
}

#[test]
fn greedy_search_equals_a_plain_loop() -> Result<()> {
    for durations in [&[][..], &DURATIONS] {
        let expected = plain_greedy(durations);
        // The model must both begin and continue words.
        assert!([1, 2].into_iter().all(|id| expected.iter().any(|token| token.0 == id)), "{expected:?}");
        for model in [built_in(durations)?, with_callback(durations, OwnLstm(|_| true))?] {
            assert_eq!((model.tokens(), model.encoder_width(), model.predictor_width()), (4, E, H));
            let found = decode(&model, 1)?.transcripts.remove(0);
            assert_eq!(found.tokens.len(), expected.len());
            for (token, &(id, start, end, confidence)) in found.tokens.iter().zip(&expected) {
                assert_eq!((token.id, &token.frames), (id, &(start..end)));
                assert!((token.confidence - confidence).abs() < 1e-4);
            }
            let pieces: String = expected.iter().map(|token| TOKENS[token.0 as usize]).collect();
            assert_eq!(found.text, pieces.replace('▁', " ").trim());
        }
    }
    Ok(())
}

#[test]
fn a_callback_serves_a_beam() -> Result<()> {
    let own = decode(&with_callback(&DURATIONS, OwnLstm(|_| true))?, 4)?.transcripts;
    let packed = decode(&built_in(&DURATIONS)?, 4)?.transcripts;
    assert_eq!((own.len(), packed.len()), (4, 4));
    for (own, packed) in own.iter().zip(&packed) {
        assert!(own.text == packed.text && (own.score - packed.score).abs() < 1e-3);
    }
    Ok(())
}

#[test]
fn a_stream_keeps_its_predictor_and_equals_the_offline_search() -> Result<()> {
    let alive = Arc::new(());
    let held = alive.clone();
    let model = with_callback(&DURATIONS, OwnLstm(move |_| Arc::strong_count(&held) == 2))?;
    let offline = decode(&model, 4)?;
    let mut stream = TextStream::transducer(&model, &scorer()?, &search(4), &Options::default())?;
    drop(model);
    assert_eq!(Arc::strong_count(&alive), 2);
    let streamed = std::thread::spawn(move || {
        tensor("frames", FRAMES * E).chunks(3 * E).try_for_each(|chunk| stream.feed(chunk))?;
        stream.finish()?;
        stream.read()
    });
    assert_eq!(streamed.join().unwrap()?, offline);
    assert_eq!(Arc::strong_count(&alive), 1);
    Ok(())
}

#[test]
fn a_predictors_error_or_panic_reaches_its_own_caller() -> Result<()> {
    let model = with_callback(&[], OwnLstm(|_| std::thread::current().name() != Some("refused")))?;
    std::thread::scope(|scope| {
        let refused = || (0..20).for_each(|_| fails(decode(&model, 1), "no token -1"));
        std::thread::Builder::new().name("refused".into()).spawn_scoped(scope, refused).unwrap();
        (0..20).try_for_each(|_| decode(&model, 1).map(drop))
    })?;
    let model = with_callback(&[], OwnLstm(|token| token < 0 || std::panic::panic_any(7)))?;
    let mut stream = TextStream::transducer(&model, &scorer()?, &search(1), &Options::default())?;
    let frames = tensor("frames", FRAMES * E);
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| stream.feed(&frames)));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&7));
    fails(stream.feed(&frames), "must be reset");
    stream.reset()
}

#[test]
fn designs_and_bad_input() -> Result<()> {
    let (mut weights, options) = (weights(&[], true)?, lattice(&[]));
    let design = |design| TransducerModel::new(&weights, &design, &options);
    let usual = design(DESIGN)?;
    assert!(design(TransducerDesign { weight_bits: 8, ..DESIGN })?.bytes() < usual.bytes());
    assert_ne!(
        decode(&design(TransducerDesign { starts_from_zeros: true, ..DESIGN })?, 1)?,
        decode(&usual, 1)?
    );
    let with = |options| TransducerModel::new(&weights, &DESIGN, &options);
    assert_eq!(decode(&with(Options { rescue: Some(false), ..lattice(&[]) })?, 1)?, decode(&usual, 1)?);
    assert_ne!(decode(&with(Options { blank_penalty: 2., ..lattice(&[]) })?, 1)?, decode(&usual, 1)?);
    fails(with(Options { suppress: vec![0, 99], ..lattice(&[]) }), "suppress[1] is 99");
    fails(design(TransducerDesign { weight_bits: 7, ..DESIGN }), "weight_bits");
    fails(TransducerModel::new(&Weights::new()?, &DESIGN, &options), "\"output.weight\"");
    fails(weights.set("embedding", &[0f64; 7], &[4, I]), "\"embedding\" has 7 elements");
    fails(weights.set("a\0", &[0f64], &[1]), "zero byte");
    weights.set("embedding", &[0f64; 12], &[4, 3])?;
    fails(TransducerModel::new(&weights, &DESIGN, &options), "lstm.0.input_weight");
    fails(
        transducer_decode(&[0f32; 3], &[1], SHAPE, &usual, &scorer()?, &search(1), &options),
        "encoder has 3 elements",
    );
    Ok(())
}
