//! A small problem of each kind, for the tests that compare two ways of making one call.
#![allow(dead_code)] // Each test file uses a part.
use librnnt::*;

pub const B: usize = 2;
pub const T: usize = 5;
pub const U: usize = 2;
pub const V: usize = 4;
pub const SHAPE: Shape = Shape { batch: B, max_frames: T, max_labels: U, classes: V };
pub const ONE: Shape = Shape { batch: 1, ..SHAPE };
pub const LENGTHS: &[i32] = &[5, 4];
pub const BATCH: Batch = Batch {
    shape: SHAPE,
    labels: &[1, 2, 3, 0],
    input_lengths: LENGTHS,
    label_lengths: &[2, 1],
    band_width: 0,
    band_starts: None,
    label_windows: None,
};
pub const SEARCH: Search =
    Search { beam_width: 8, nbest: 3, max_classes: 0, class_margin: 0., score_margin: 0., hotwords: None };
pub const TRANSDUCER_SEARCH: TransducerSearch = TransducerSearch { search: SEARCH, max_symbols: 2 };

/// Arbitrary numbers that every type holds exactly.
pub fn noise(length: usize) -> Vec<f32> {
    (3..3 + length).map(|index| (index * index % 101 * 37 % 101) as f32 / 32. - 1.5).collect()
}

pub fn vocabulary() -> Vocabulary {
    Vocabulary::new(&["<pad>", "a", "b", "c"], 0).unwrap()
}

pub fn text_scorer(token_hotwords: Option<&Hotwords>) -> TextScorer {
    TextScorer::new(&vocabulary(), &Language { token_hotwords, ..Default::default() }).unwrap()
}

/// A stateless model whose frames are V wide.
pub fn transducer<Stored: Element>(store: fn(f32) -> Stored) -> TransducerModel {
    let (mut weights, values) =
        (Weights::new().unwrap(), Vec::from_iter(noise(V * V).into_iter().map(store)));
    for name in ["output.weight", "embedding"] {
        weights.set(name, &values, &[V, V]).unwrap();
    }
    TransducerModel::new(&weights, &TransducerDesign::default(), &Options::default()).unwrap()
}

/// Everything that the searches and aligners make of scores (B, T, V), as text.
pub fn decode_and_align<Stored: Element>(scores: View<Stored, 2>) -> Result<String> {
    let (options, scorer, model) = (&Options::default(), &text_scorer(None), &transducer(|value| value));
    let found = (
        greedy_search_view(scores, LENGTHS, SHAPE, options)?,
        beam_search_view(scores, LENGTHS, SHAPE, &SEARCH, options)?,
        ctc_decode_view(scores, LENGTHS, SHAPE, scorer, &SEARCH, options)?,
        transducer_decode_view(scores, LENGTHS, SHAPE, model, scorer, &TRANSDUCER_SEARCH, options)?,
        ctc_align_view(scores, &BATCH, options)?,
    );
    Ok(format!("{found:?}"))
}

/// The same for the calls that take one utterance, (1, T, V).
pub fn stream_and_align<Stored: Element>(scores: View<Stored, 2>) -> Result<String> {
    let options = &Options::default();
    let mut tokens = Stream::new(V, &SEARCH, options)?;
    let mut words = TextStream::ctc(&text_scorer(None), &SEARCH, options)?;
    tokens.feed_view(scores, T)?;
    words.feed_view(scores, T)?;
    let aligned = align_text_view(scores, ONE, &["ab"], &vocabulary(), &SegmentScoring::USUAL, options)?;
    Ok(format!("{:?}", (tokens.read()?, words.read()?, aligned)))
}

/// The same for a transducer's scores, (B, T, U + 1, V).
pub fn align_lattices<Stored: Element>(scores: View<Stored, 3>) -> Result<String> {
    let options = &Options::default();
    Ok(format!(
        "{:?}",
        (transducer_align_view(scores, &BATCH, options)?, tdt_align_view(scores, &BATCH, options)?)
    ))
}

#[track_caller]
pub fn fails<Value>(result: Result<Value>, cause: &str) {
    let message = result.err().expect("it succeeded").message;
    assert!(message.contains(cause), "{message}");
}
