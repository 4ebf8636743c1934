//! N-gram models, vocabularies, and the CTC search over words.
mod common;

use common::fails;
use librnnt::*;
use std::f64::consts::LN_10;
use std::io::{self, Read};

const CATS: &str = "../../tests/data/cats.arpa";
const ARPA: &[u8] = include_bytes!("../../../tests/data/cats.arpa");
const TOKENS: [&str; 6] = ["|", "a", "c", "o", "t", "<pad>"];
const SHAPE: Shape = Shape { batch: 1, max_frames: 7, max_labels: 0, classes: 6 };
const SEARCH: Search =
    Search { beam_width: 8, nbest: 2, max_classes: 0, class_margin: 0., score_margin: 0., hotwords: None };

/// "a cot", or a little less likely "a cat".
fn speech() -> Vec<f64> {
    let mut logits = vec![f64::NEG_INFINITY; 42];
    for (frame, class) in [1, 0, 2, 3, 4, 4, 5].into_iter().enumerate() {
        logits[6 * frame + class] = 0.;
    }
    (logits[19], logits[21]) = (0.4f64.ln(), 0.6f64.ln());
    logits
}

fn scorer(language: &Language) -> Result<TextScorer> {
    TextScorer::new(&Vocabulary::new(&TOKENS, 5)?, language)
}

fn with_model() -> Result<TextScorer> {
    scorer(&Language { model: Some(&NgramModel::load(CATS)?), scoring: Scoring::USUAL, ..Default::default() })
}

fn decode(scorer: &TextScorer) -> Result<Transcription> {
    Ok(ctc_decode(&speech(), &[7], SHAPE, scorer, &SEARCH, &Options::default())?.remove(0))
}

fn texts(scorer: &TextScorer) -> Result<Vec<String>> {
    Ok(decode(scorer)?.transcripts.iter().map(Transcript::to_string).collect())
}

#[track_caller]
fn near(actual: impl Into<f64>, expected: f64) {
    let actual = actual.into();
    assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected}");
}

struct Reader<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Reader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}

#[test]
fn models_from_paths_and_readers() -> Result<()> {
    let (mut rest, mut calls) = (ARPA, 0);
    let halting = Reader(|buffer: &mut [u8]| {
        calls += 1;
        match calls % 2 {
            0 => rest.read(&mut buffer[..1]),
            _ => Err(io::ErrorKind::Interrupted.into()),
        }
    });
    for model in [NgramModel::load(CATS)?, NgramModel::read(ARPA)?, NgramModel::read(halting)?] {
        assert_eq!((model.order(), model.word_count(), model.entry_count()), (2, 6, 9));
        let mut words = model.words()?;
        words.sort();
        assert_eq!(words, ["</s>", "<s>", "<unk>", "a", "cat", "cot"]);
        near(model.score("a cat", Boundaries::BOTH)?.log_probability, -0.875 * LN_10);
        near(model.score("a cat", Boundaries { start: true, end: false })?.log_probability, -0.375 * LN_10);
        near(model.score("", Boundaries::NEITHER)?.log_probability, 0.);
        assert_eq!(model.score("a dog", Boundaries::NEITHER)?.unknown_words, 1);
    }
    Ok(())
}

#[test]
fn a_model_that_cannot_be_read_is_an_error() {
    fails(NgramModel::load("absent.arpa"), "absent.arpa");
    fails(NgramModel::load("a\0b"), "zero byte");
    fails(NgramModel::read(String::from_utf8_lossy(ARPA).replace("-0.125", "x").as_bytes()), "line 15");
    let broken = Reader(|_: &mut [u8]| Err(io::Error::new(io::ErrorKind::Other, "unplugged")));
    fails(NgramModel::read(ARPA[..40].chain(broken)), "unplugged");
}

#[test]
fn a_readers_panic_reaches_the_caller() {
    let read = || NgramModel::read(Reader(|_: &mut [u8]| std::panic::panic_any(7)));
    assert_eq!(std::panic::catch_unwind(read).unwrap_err().downcast_ref(), Some(&7));
}

#[test]
fn vocabularies() -> Result<()> {
    let pieces = Vocabulary::new(&["<blk>", "▁ca", "t", "▁cat", "s", "<0xC3>", "<0xA9>"], 0)?;
    assert_eq!((pieces.classes(), pieces.blank()), (7, 0));
    assert_eq!(pieces.spell("cats caté")?, Some(vec![3, 4, 3, 5, 6]));
    assert_eq!((pieces.spell("dog")?, pieces.spell("")?), (None, Some(vec![])));
    assert_eq!(pieces.decode(&[1, 2, 0, 3, 5, 6, 5])?, "cat caté\u{fffd}");
    assert_eq!(pieces.decode(&[])?, "");
    fails(pieces.decode(&[7]), "tokens[0]");
    let tokens = ["_", "[x]", "ah", "um"].map(String::from);
    let words = Vocabulary::with_style(&tokens, 0, TokenStyle::Words, Some(&[false, false, false, true]))?;
    assert_eq!(words.decode(&[1, 2, 3, 2])?, "[x] ah ah");
    fails(Vocabulary::with_style(&tokens, 0, TokenStyle::Words, Some(&[true])), "special");
    fails(Vocabulary::new(&tokens, 4), "blank");
    fails(Vocabulary::new(&tokens[..0], 0), "count");
    Ok(())
}

#[test]
fn a_model_changes_the_words() -> Result<()> {
    assert_eq!(texts(&scorer(&Language::default())?)?, ["a cot", "a cat"]);
    let result = decode(&with_model()?)?;
    let best = result.best().unwrap();
    assert_eq!((best.text.as_str(), result.outcome), ("a cat", Outcome::Ok));
    let words: Vec<_> = best.words.iter().map(|word| (word.text.as_str(), word.frames.clone())).collect();
    assert_eq!(words, [("a", 0..1), ("cat", 2..6)]);
    let tokens: Vec<_> = best.tokens.iter().map(|token| (token.id, token.frames.clone())).collect();
    assert_eq!(tokens, [(1, 0..1), (0, 1..2), (2, 2..3), (1, 3..4), (4, 4..6)]);
    near(best.words[1].confidence, 0.4);
    near(best.tokens[2].confidence, 1.);
    near(best.acoustic_score, 0.4f64.ln());
    near(best.language_model_score, 0.5 * -0.875 * LN_10 + 2. * 0.5);
    near(best.score, best.acoustic_score + best.language_model_score);
    let inside = with_model()?.with_scoring(&Scoring { within_sentence: true, ..Scoring::USUAL })?;
    near(decode(&inside)?.transcripts[0].language_model_score, 0.5 * -0.625 * LN_10 + 2. * 0.5);
    Ok(())
}

#[test]
fn lexicons() -> Result<()> {
    let open =
        scorer(&Language { lexicon: "\u{feff}a\r\ncat\r\n", scoring: Scoring::USUAL, ..Default::default() })?;
    near(decode(&open)?.transcripts[1].language_model_score, 2. * 0.5 - 10. - 3. * 0.5);
    assert_eq!(texts(&open.with_scoring(&Scoring { closed: true, ..Scoring::USUAL })?)?, ["a cat"]);
    fails(scorer(&Language { lexicon: "кот", ..Default::default() }), "another script");
    Ok(())
}

#[test]
fn hotwords() -> Result<()> {
    let plain = scorer(&Language::default())?;
    let (eager, left_out) = plain.with_hotwords(&[("dog", 1.), ("cat", 2.), ("", 1.)])?;
    assert_eq!(left_out, [0, 2]);
    assert_eq!(texts(&eager)?[0], "a cat");
    near(decode(&eager.with_scoring(&Scoring::USUAL)?)?.transcripts[0].hotword_score, 3. * 2.);
    assert_eq!(texts(&eager.with_hotwords(&[("tact", 1.)])?.0)?[0], "a cot");
    fails(plain.with_hotwords(&[("cat", f64::NAN)]), "weight");
    let tokens = Hotwords::new(&[(&[2, 1, 4], 1.)])?;
    assert_eq!(
        texts(&scorer(&Language { token_hotwords: Some(&tokens), ..Default::default() })?)?[0],
        "a cat"
    );
    let misplaced = Search { hotwords: Some(&tokens), ..SEARCH };
    fails(ctc_decode(&speech(), &[7], SHAPE, &plain, &misplaced, &Options::default()), "TextScorer");
    Ok(())
}

#[test]
fn batches_and_bad_scores() -> Result<()> {
    let (scorer, options) = (with_model()?, Options::default());
    let mut logits: Vec<f32> = speech().repeat(3).into_iter().map(|logit| logit as f32).collect();
    logits[84] = f32::NAN;
    let all = ctc_decode(&logits, &[7, 0, 7], Shape { batch: 3, ..SHAPE }, &scorer, &SEARCH, &options)?;
    assert_eq!(all[0].transcripts[0].text, "a cat");
    assert_eq!((all[1].transcripts[0].text.as_str(), all[1].transcripts[0].words.len()), ("", 0));
    assert_eq!((all[2].best(), all[2].outcome), (None, Outcome::NotFinite));
    fails(ctc_decode(&logits, &[7], SHAPE, &scorer, &SEARCH, &options), "logits");
    fails(
        ctc_decode(&logits[..7], &[7], Shape { classes: 1, ..SHAPE }, &scorer, &SEARCH, &options),
        "6 tokens",
    );
    Ok(())
}

#[test]
fn a_stream_outlives_its_scorer_and_equals_the_offline_search() -> Result<()> {
    let (offline, logits) = (decode(&with_model()?)?, speech());
    let mut stream = TextStream::ctc(&with_model()?, &SEARCH, &Options::default())?;
    stream.feed(&logits[..12])?;
    assert_eq!(stream.read()?.transcripts[0].text, "a");
    fails(stream.feed(&logits[..7]), "7 elements");
    stream.reset()?;
    stream.feed::<f32>(&[])?;
    let streamed = std::thread::spawn(move || {
        logits.chunks(18).try_for_each(|chunk| stream.feed(chunk))?;
        stream.finish()?;
        fails(stream.feed(&logits), "finished");
        stream.read()
    });
    assert_eq!(streamed.join().unwrap()?, offline);
    Ok(())
}

#[test]
fn threads_share_handles() -> Result<()> {
    let (vocabulary, model, base) = (Vocabulary::new(&TOKENS, 5)?, NgramModel::load(CATS)?, with_model()?);
    let work = || {
        let language = Language { model: Some(&model), scoring: Scoring::USUAL, ..Default::default() };
        assert_eq!(decode(&TextScorer::new(&vocabulary, &language).unwrap()), decode(&base));
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    Ok(())
}

#[test]
fn hotwords_and_lexicons_take_the_vocabularys_case() -> Result<()> {
    assert_eq!(texts(&scorer(&Language::default())?.with_hotwords(&[("Cat", 1.)])?.0)?[0], "a cat");
    let scoring = Scoring { closed: true, ..Default::default() };
    assert_eq!(texts(&scorer(&Language { lexicon: "A CAT", scoring, ..Default::default() })?)?, ["a cat"]);
    Ok(())
}

#[test]
fn words_settle_once_they_have_ended() -> Result<()> {
    let mut stream = TextStream::ctc(&with_model()?, &SEARCH, &Options::default())?;
    assert!(stream.settled(0)?.is_empty());
    stream.feed(&speech())?;
    let early = stream.settled(0)?;
    stream.finish()?;
    let words = stream.read()?.transcripts.remove(0).words;
    assert_eq!((&early[..], &stream.settled(1)?[..]), words.split_at(1));
    assert!(stream.settled(usize::MAX)?.is_empty());
    Ok(())
}
