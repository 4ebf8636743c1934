//! Other cases, accents and scripts give the text that they give in Python and Go.
use librnnt::*;

const TOKENS: [&str; 8] = ["<pad>", "|", "A", "C", "O", "T", "天", "气"];

/// Each class leads by 9 in its frame, and "A" is close behind "O".
fn speech(classes: &[usize]) -> (Vec<f32>, Shape) {
    let row = |&said: &usize| {
        (0..8).map(move |class| {
            if class == said {
                9.
            } else if (said, class) == (4, 2) {
                8.5
            } else {
                0.
            }
        })
    };
    (
        classes.iter().flat_map(row).collect(),
        Shape { batch: 1, max_frames: classes.len(), classes: 8, ..Default::default() },
    )
}

#[test]
fn a_model_in_another_case_counts_by_default() -> Result<()> {
    let model = NgramModel::load("../../tests/data/cats.arpa")?;
    let scorer = TextScorer::new(
        &Vocabulary::new(&TOKENS, 0)?,
        &Language { model: Some(&model), ..Default::default() },
    )?;
    let ((logits, shape), search) = (speech(&[3, 4, 5]), Search { beam_width: 8, ..Default::default() });
    assert_eq!(
        ctc_decode(&logits, &[3], shape, &scorer, &search, &Options::default())?[0].transcripts[0].text,
        "CAT"
    );
    Ok(())
}

#[test]
fn each_ideograph_is_a_word_and_accents_are_dropped() -> Result<()> {
    let (vocabulary, (logits, shape)) = (Vocabulary::new(&TOKENS, 0)?, speech(&[6, 7, 1, 3, 4, 5]));
    let (scorer, search) =
        (TextScorer::new(&vocabulary, &Language::default())?, Search { beam_width: 8, ..Default::default() });
    let found = ctc_decode(&logits, &[6], shape, &scorer, &search, &Options::default())?
        .remove(0)
        .transcripts
        .remove(0);
    assert_eq!(found.text, "天气 COT");
    assert_eq!(found.words.iter().map(|word| &*word.text).collect::<Vec<_>>(), ["天", "气", "COT"]);

    let aligned = align_text(
        &logits,
        shape,
        &["天气。 Co\u{302}t"],
        &vocabulary,
        &SegmentScoring::USUAL,
        &Options::default(),
    )?;
    let words: Vec<_> =
        aligned.segments[0].words.iter().map(|word| (&*word.text, word.span.frames.clone())).collect();
    assert_eq!(words, [("天", Some(0..1)), ("气。", Some(1..2)), ("Co\u{302}t", Some(3..6))]);
    Ok(())
}
