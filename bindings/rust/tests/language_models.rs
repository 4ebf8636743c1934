//! The caller's own language model, in every search that takes one.
mod common;

use common::*;
use librnnt::*;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{sync::Arc, thread};

/// A bigram model, which first lets `check` see each token: -1 at the start of a text, and -2 at its end.
struct Bigrams<Check>(Check);

/// More strictly aligned than the library's states.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Last(i32);

fn bigram(last: i32, token: i32) -> f64 {
    -f64::from((3 * last + token) % 5) / 4.
}

impl<Check: Fn(i32) -> ModelResult<()> + Send + Sync + 'static> LanguageModel for Bigrams<Check> {
    type State = Last;

    fn start(&self) -> ModelResult<Last> {
        self.0(-1).map(|()| Last(7))
    }

    fn advance(&self, last: &Last, token: i32) -> ModelResult<(Last, f64)> {
        self.0(token).map(|()| (Last(token), bigram(last.0, token)))
    }

    fn finish(&self, last: &Last) -> ModelResult<f64> {
        self.0(-2).map(|()| bigram(last.0, 0))
    }
}

fn bigrams(check: impl Fn(i32) -> ModelResult<()> + Send + Sync + 'static) -> Hotwords {
    Hotwords::with_model(&[], Bigrams(check)).unwrap()
}

fn score_of(tokens: &[i32]) -> f64 {
    [&[7], tokens, &[0]].concat().windows(2).map(|pair| bigram(pair[0], pair[1])).sum()
}

/// The best tokens and their score, from one of the six searches.
fn search(which: usize, hotwords: &Hotwords) -> Result<(Vec<i32>, f64)> {
    let (scores, lengths, options) = (&noise(T * V), &[T as i32], &Options::default());
    let (over_tokens, model) = (&Search { hotwords: Some(hotwords), ..SEARCH }, &transducer(|value| value));
    let scorer = &text_scorer(Some(hotwords)).with_scoring(&Scoring { word_bonus: 0., ..Scoring::USUAL })?;
    let run = |mut stream: TextStream| {
        stream.feed(scores).and_then(|()| stream.finish()).and_then(|()| stream.read())
    };
    let found = match which {
        0 | 1 => {
            let mut found = if which == 0 {
                beam_search(scores, lengths, ONE, over_tokens, options)?.remove(0)
            } else {
                let mut stream = Stream::new(V, over_tokens, options)?;
                stream.feed(scores)?;
                stream.finish()?;
                stream.read()?
            };
            let best = found.hypotheses.remove(0);
            return Ok((best.tokens, best.score));
        }
        2 => ctc_decode(scores, lengths, ONE, scorer, &SEARCH, options)?.remove(0),
        3 => run(TextStream::ctc(scorer, &SEARCH, options)?)?,
        4 => transducer_decode(scores, lengths, ONE, model, scorer, &TRANSDUCER_SEARCH, options)?.remove(0),
        _ => run(TextStream::transducer(model, scorer, &TRANSDUCER_SEARCH, options)?)?,
    };
    let best = found.best().unwrap();
    let tokens: Vec<_> = best.tokens.iter().map(|token| token.id).collect();
    assert_eq!(best.language_model_score, score_of(&tokens));
    Ok((tokens, best.score))
}

#[test]
fn a_model_adds_its_score_to_every_text() -> Result<()> {
    let all = |hotwords| {
        let search = Search { beam_width: 400, nbest: 400, hotwords, ..SEARCH };
        beam_search(&noise(T * V), &[T as i32], ONE, &search, &Options::default())
            .unwrap()
            .remove(0)
            .hypotheses
    };
    let both = Hotwords::with_model(&[(&[2], 0.5)], Bigrams(|_| Ok(())))?;
    let (plain, scored) = (all(None), all(Some(&both)));
    assert!(plain.len() > 100 && plain.len() == scored.len());
    for text in scored {
        let acoustic = plain.iter().find(|other| other.tokens == text.tokens).unwrap().score;
        let bonus = 0.5 * text.tokens.iter().filter(|&&token| token == 2).count() as f64;
        assert!((text.score - acoustic - bonus - score_of(&text.tokens)).abs() < 1e-9);
    }
    Ok(())
}

#[test]
fn streams_equal_the_offline_searches() -> Result<()> {
    let model = bigrams(|_| Ok(()));
    for offline in [0, 2, 4] {
        assert_eq!(search(offline, &model)?, search(offline + 1, &model)?);
    }
    Ok(())
}

#[test]
fn errors_and_panics_reach_the_caller() {
    for (which, bad) in (0..6).flat_map(|which| [-1, 2, -2].map(|bad| (which, bad))) {
        let failing =
            bigrams(move |token| if token == bad { Err(format!("no {bad}").into()) } else { Ok(()) });
        let message = format!("the language model failed: no {bad}");
        assert_eq!(search(which, &failing), Err(Error { status: sys::RNNT_CALLBACK_FAILED, message }));
        let panicking = bigrams(move |token| if token == bad { std::panic::panic_any(bad) } else { Ok(()) });
        assert_eq!(catch_unwind(|| search(which, &panicking)).unwrap_err().downcast_ref(), Some(&bad));
    }
}

#[test]
fn calls_that_share_a_model_get_their_own_failures() {
    let on_helpers = Arc::new(AtomicUsize::new(0));
    let count = on_helpers.clone();
    let model = bigrams(move |token| {
        count.fetch_add(thread::current().name().is_none().into(), Ordering::Relaxed);
        thread::sleep(std::time::Duration::from_millis(1));
        if token > 0 {
            Err(format!("no {token}").into())
        } else {
            Ok(())
        }
    });
    let search = &Search { hotwords: Some(&model), ..SEARCH };
    let call = |token: usize| {
        let mut row = [f32::NEG_INFINITY; V];
        row[token] = 0.;
        let shape = Shape { batch: 16, max_frames: 4096, ..SHAPE };
        let options = Options { num_threads: 4, ..Default::default() };
        let result = beam_search_view(View::strided(&row, 0, [0, 0]), &[4096; 16], shape, search, &options);
        fails(result, &format!("no {token}"));
    };
    thread::scope(|scope| {
        for token in 1..V {
            let caller = thread::Builder::new().name("caller".into());
            caller.spawn_scoped(scope, move || (0..10).for_each(|_| call(token))).unwrap();
        }
    });
    assert!(on_helpers.load(Ordering::Relaxed) > 0, "the library's own threads never ran the model");
}

#[test]
fn streams_keep_their_model_alive() -> Result<()> {
    let (alive, options) = (Arc::new(()), Options::default());
    let held = alive.clone();
    let model = bigrams(move |token| if token == -2 { Err(format!("{held:?}").into()) } else { Ok(()) });
    let mut tokens = Stream::new(V, &Search { hotwords: Some(&model), ..SEARCH }, &options)?;
    let mut words = TextStream::ctc(&text_scorer(Some(&model)), &SEARCH, &options)?;
    drop(model);
    fails(tokens.finish(), "the language model failed");
    fails(tokens.feed(&noise(V)), "must be reset");
    tokens.reset()?;
    tokens.feed(&noise(V))?;
    drop(tokens);
    words.feed(&noise(V))?;
    assert_eq!(Arc::strong_count(&alive), 2);
    drop(words);
    assert_eq!(Arc::strong_count(&alive), 1);
    Ok(())
}

/// Gives every token one score.
struct Flat<const BYTES: usize> {
    score: f64,
    max_score: f64,
}

impl<const BYTES: usize> LanguageModel for Flat<BYTES> {
    type State = [u8; BYTES];

    fn start(&self) -> ModelResult<Self::State> {
        Ok([0; BYTES])
    }

    fn advance(&self, state: &Self::State, _: i32) -> ModelResult<(Self::State, f64)> {
        Ok((*state, self.score))
    }

    fn max_score(&self) -> f64 {
        self.max_score
    }
}

#[test]
fn limits_on_scores_and_states() -> Result<()> {
    let flat = |score, max_score| search(0, &Hotwords::with_model(&[], Flat::<0> { score, max_score })?);
    assert_eq!(flat(f64::NEG_INFINITY, 0.)?.0, []);
    assert_eq!(flat(50., 50.)?.0.len(), T);
    fails(flat(1., 0.), "above model.max_score");
    fails(flat(f64::NAN, 0.), "gave the score");
    fails(flat(0., -1.), "max_score");
    fails(Hotwords::with_model(&[], Flat::<65537> { score: 0., max_score: 0. }), "state_bytes");
    Ok(())
}
