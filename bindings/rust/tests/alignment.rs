mod common;

use common::fails;
use librnnt::*;
use std::ops::Range;

const LETTERS: [&str; 7] = ["|", "A", "C", "O", "T", "'", "<pad>"];
const SCORING: SegmentScoring = SegmentScoring { filler_penalty: 2., skip_penalty: 1. };

/// Log-probabilities that are all but sure of one class in each frame.
fn speech(path: &[usize], classes: usize) -> (Vec<f64>, Shape) {
    let row = |&heard| (0..classes).map(move |class| if class == heard { 0. } else { -40. });
    (path.iter().flat_map(row).collect(), Shape { batch: 1, max_frames: path.len(), max_labels: 0, classes })
}

/// A frame for each character, of which "_" is the blank.
fn letters(frames: &str) -> (Vec<f64>, Shape) {
    speech(&frames.chars().map(|letter| "|ACOT'_".find(letter).unwrap()).collect::<Vec<_>>(), 7)
}

fn align(frames: &str, segments: &[&str]) -> Result<TextAlignment> {
    let (logits, shape) = letters(frames);
    align_text(&logits, shape, segments, &Vocabulary::new(&LETTERS, 6)?, &SCORING, &Options::default())
}

fn words(segment: &AlignedSegment) -> Vec<(&str, Option<Range<usize>>)> {
    segment.words.iter().map(|word| (&*word.text, word.span.frames.clone())).collect()
}

#[track_caller]
fn near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected}");
}

#[test]
fn fillers_skips_and_wildcards() -> Result<()> {
    let ((logits, shape), options) =
        (letters("OO_A|CAT__A|OC|A"), Options { blank: 6, ..Default::default() });
    let mut segments = [vec![vec![1], vec![2, 1, 4]], vec![vec![5; 20]], vec![vec![1], vec![], vec![1]]]
        .map(|words| Segment { words, skip_penalty: None });
    let align =
        |segments: &[Segment]| ctc_align_segments(&logits, shape, segments, Some(0), &SCORING, &options);
    let found = align(&segments)?;
    let frames = |spans: &[Span]| spans.iter().map(|span| span.frames.clone()).collect::<Vec<_>>();
    let wholes: Vec<_> = found.segments.iter().map(|segment| segment.span.clone()).collect();
    assert_eq!(frames(&wholes), [Some(3..8), None, Some(10..16)]);
    assert_eq!(frames(&found.segments[1].words), [None]);
    assert_eq!(frames(&found.segments[2].words), [Some(10..11), Some(12..14), Some(15..16)]);
    near(wholes[0].confidence, 1.);
    near(wholes[1].confidence, 0.);
    // Two frames of filler, two of the wildcard, and twenty labels skipped.
    near(found.score, -4. * 2. - 20.);

    segments[1].skip_penalty = Some(0.05);
    near(align(&segments)?.score, -4. * 2. - 1.);
    segments[1].skip_penalty = Some(f64::INFINITY);
    assert_eq!(align(&segments)?.outcome, Outcome::NoPath);
    assert!(align(&[])?.segments.is_empty());
    fails(align(&[Segment { words: vec![vec![77]], skip_penalty: None }]), "77");
    fails(ctc_align_segments(&logits[1..], shape, &segments, None, &SCORING, &options), "logits has 111");
    Ok(())
}

#[test]
fn text_comes_back_as_it_was_typed() -> Result<()> {
    let typed = ["\u{feff}“A cat’ll… — 1984 cat-cot!”\r\n", "", "Toot toot.", "cat’a"];
    let found = align("A|OO|CC|CAT|COT__CAT'A", &typed)?;
    assert_eq!(found.segments.iter().map(|segment| &*segment.text).collect::<Vec<_>>(), typed);
    assert_eq!(
        words(&found.segments[0]),
        [
            ("\u{feff}“A", Some(0..1)),
            ("cat’ll…", Some(2..4)),
            ("—", None),
            ("1984", Some(5..7)),
            ("cat-cot!”", Some(8..15))
        ]
    );
    assert_eq!(words(&found.segments[2]), [("Toot", None), ("toot.", None)]);
    assert_eq!(words(&found.segments[3]), [("cat’a", Some(17..22))]);
    let times = |cues: Vec<Cue>| cues.iter().map(|cue| (cue.start, cue.end)).collect::<Vec<_>>();
    assert_eq!(times(found.segment_cues(0.5)), [(0., 7.5), (8.5, 11.)]);
    assert_eq!(times(found.word_cues(1.)), [(0., 1.), (2., 4.), (5., 7.), (8., 15.), (17., 22.)]);
    // Only the wildcard costs anything, so the space was found and the apostrophe was spelt.
    // It has two frames of speech, and four quiet ones.
    near(align("A|CAT'A|OO|A", &["a cat’a 7 a"])?.score, -2. * 2. - 4. / 64.);
    near(align("A|CAT", &["a cat"])?.word_cues(1.)[1].confidence.unwrap(), 1.);
    fails(align("A|CAT", &["кот и пёс"]), "only 0 of 3 words");
    Ok(())
}

#[test]
fn pieces_keep_the_case_and_punctuation_that_they_have() -> Result<()> {
    let pieces = Vocabulary::new(&["<blk>", "▁A", "▁a", "▁c", "at", "."], 0)?;
    let ((logits, shape), options) = (speech(&[1, 0, 3, 4, 5, 0], 6), Options::default());
    let found = align_text(&logits, shape, &["A CAT."], &pieces, &SegmentScoring::USUAL, &options)?;
    assert_eq!(words(&found.segments[0]), [("A", Some(0..1)), ("CAT.", Some(2..4))]);
    // Both words are spelt, so only the pause between them costs anything.
    near(found.score, -1. / 16.);
    let (logits, shape) = letters("A");
    fails(align_text(&logits, shape, &["a"], &pieces, &SCORING, &options), "the vocabulary has 6");
    Ok(())
}

#[test]
fn a_script_without_spaces() -> Result<()> {
    let (characters, (logits, shape)) =
        (Vocabulary::new(&["<blk>", "你", "好"], 0)?, speech(&[0, 1, 2, 0, 2], 3));
    let found = align_text(&logits, shape, &["你好，好。"], &characters, &SCORING, &Options::default())?;
    assert_eq!(words(&found.segments[0]), [("你", Some(1..2)), ("好，", Some(2..3)), ("好。", Some(4..5))]);
    Ok(())
}

const ONE_LABEL: Batch = Batch {
    shape: Shape { batch: 1, max_frames: 4, max_labels: 1, classes: 5 },
    labels: &[1],
    input_lengths: &[4],
    label_lengths: &[1],
    band_width: 0,
    band_starts: None,
    label_windows: None,
};

#[test]
fn tdt_gives_durations() -> Result<()> {
    // The classes are the blank, the label and three durations. The label comes at frame 1, and lasts two.
    let mut logits = [0f32, -9., -9., 0., -9.].repeat(8);
    logits[10..15].copy_from_slice(&[-9., 0., -9., -9., 0.]);
    let options = Options { lattice: Lattice::Tdt, durations: vec![0, 1, 2], ..Default::default() };
    let found = tdt_align(&logits, &ONE_LABEL, &options)?;
    assert_eq!(
        (found.label_frames, found.label_durations, found.outcomes),
        (vec![1], vec![2], vec![Outcome::Ok])
    );
    assert_eq!(
        tdt_align(&logits, &Batch { label_lengths: &[0], ..ONE_LABEL }, &options)?.label_durations,
        [-1]
    );
    fails(tdt_align(&logits[1..], &ONE_LABEL, &options), "logits has 39");
    fails(tdt_align(&logits, &Batch { label_windows: Some(&[0, 1]), ..ONE_LABEL }, &options), "windows");
    Ok(())
}

#[test]
fn the_joiner_aligns_as_its_logits_do() -> Result<()> {
    let (encoder, predictor) = ([-1., 0.3, 2., -0.5], [0.2, -0.9]);
    let (weight, bias) = ([-2., 3., 0.5, -1., 1.], [0.5, -1., 0., 0.3, -0.4]);
    let joiner = Joiner {
        encoder: &encoder,
        predictor: &predictor,
        weight: &weight,
        bias: Some(&bias),
        width: 1,
        ..Default::default()
    };
    let sigmoid = JoinerSettings::default().activation(AnyActivation::Sigmoid);
    let logit =
        |i: usize| weight[i % 5] / (1. + f64::exp(-encoder[i / 10] - predictor[i / 5 % 2])) + bias[i % 5];
    let logits: Vec<f64> = (0..40).map(logit).collect();
    for (lattice, durations, blank) in
        [(Lattice::Regular, vec![], 0), (Lattice::Tdt, vec![0, 1, 2], 0), (Lattice::MultiBlank, vec![2], 4)]
    {
        let options = Options { lattice, durations, blank, ..Default::default() };
        let fused = joint_align(&joiner, sigmoid, &ONE_LABEL, &options)?;
        let unfused = tdt_align(&logits, &ONE_LABEL, &options)?;
        near(fused.scores[0], unfused.scores[0]);
        assert_eq!(
            (fused.label_frames, fused.label_durations),
            (unfused.label_frames, unfused.label_durations)
        );
    }
    let (late, options) = (Batch { label_windows: Some(&[3, 3]), ..ONE_LABEL }, Options::default());
    assert_eq!(joint_align(&joiner, sigmoid, &ONE_LABEL, &options)?.label_frames, [1]);
    assert_eq!(joint_align(&joiner, sigmoid, &late, &options)?.label_frames, [3]);
    fails(joint_align(&Joiner { width: 2, ..joiner }, sigmoid, &ONE_LABEL, &options), "encoder has 4");
    fails(joint_align(&Joiner { dropout: 0.5, ..joiner }, sigmoid, &ONE_LABEL, &options), "dropout");
    Ok(())
}
