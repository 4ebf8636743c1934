//! Cancelling a search that would take minutes.
mod common;

use common::*;
use librnnt::*;
use std::panic::{catch_unwind, panic_any};
use std::time::{Duration, Instant};
use std::{cell::Cell, io::Read, thread};

fn feed_for_minutes(stream: &mut Stream) -> Result<()> {
    stream.feed_view(View::strided(&noise(V), 0, [0, 0]), 1 << 28)
}

fn stream() -> Stream {
    Stream::new(V, &SEARCH, &Options::default()).unwrap()
}

fn is_cancelled() -> bool {
    feed_for_minutes(&mut stream()).unwrap_err().is_cancelled()
}

/// A model that is slow enough for any check to be asked.
struct Slow;

impl LanguageModel for Slow {
    type State = ();

    fn start(&self) -> ModelResult<()> {
        Ok(())
    }

    fn advance(&self, _: &(), _: i32) -> ModelResult<((), f64)> {
        thread::sleep(Duration::from_millis(1));
        Ok(((), 0.))
    }
}

fn slow_search() -> Result<Vec<Decoding>> {
    let (model, shape) = (Hotwords::with_model(&[], Slow)?, Shape { max_frames: 300, ..ONE });
    let search = Search { beam_width: 1, hotwords: Some(&model), ..Default::default() };
    beam_search(&noise(300 * V), &[300], shape, &search, &Options::default())
}

#[test]
fn a_check_cancels_when_it_says_so() -> Result<()> {
    let (mut stream, asked, start) = (stream(), Cell::new(0), Instant::now());
    let third_time = || asked.replace(asked.get() + 1) == 2;
    assert!(with_cancel_check(third_time, || feed_for_minutes(&mut stream)).unwrap_err().is_cancelled());
    assert!(asked.get() == 3 && start.elapsed() >= Duration::from_millis(150));
    assert!(!stream.finish().unwrap_err().is_cancelled());
    stream.reset()?;
    stream.feed(&noise(V))
}

#[test]
fn a_check_ends_with_its_scope_and_stays_on_its_thread() -> Result<()> {
    assert!(with_cancel_check(|| true, slow_search).unwrap_err().is_cancelled());
    with_cancel_check(|| true, || thread::spawn(slow_search).join().unwrap())?;
    assert!(catch_unwind(|| with_cancel_check(|| true, || panic_any(1))).is_err());
    slow_search().map(drop)
}

#[test]
fn either_of_two_checks_cancels() {
    assert!(with_cancel_check(|| false, || with_cancel_check(|| true, is_cancelled)));
    assert!(with_cancel_check(|| true, || with_cancel_check(|| false, is_cancelled) && is_cancelled()));
}

#[test]
fn a_panic_in_a_check_reaches_the_caller() {
    let panic = catch_unwind(|| with_cancel_check(|| panic_any(7), is_cancelled)).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&7));
}

#[test]
fn a_load_can_be_cancelled() {
    let header = &b"\\data\\\nngram 1=3\n\n\\1-grams:\n"[..];
    let blank_lines = std::io::repeat(b'\n').take(1 << 33);
    assert!(with_cancel_check(|| true, || NgramModel::read(header.chain(blank_lines)))
        .unwrap_err()
        .is_cancelled());
}
