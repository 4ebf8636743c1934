use librnnt::*;

const SHAPE: Shape = Shape { batch: 1, max_frames: 2, max_labels: 1, classes: 3 };
const BASICS: Batch = Batch {
    shape: SHAPE,
    labels: &[1],
    input_lengths: &[2],
    label_lengths: &[1],
    band_width: 0,
    band_starts: None,
    label_windows: None,
};

#[track_caller]
fn near(actual: impl Into<f64>, expected: f64) {
    let actual = actual.into();
    assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected}");
}

#[test]
fn losses() -> Result<()> {
    let (options, mut gradients, mut bias) = (Options::default(), [0f64; 6], [0f32; 3]);
    near(transducer_loss(&[0f32; 12], None, None, &BASICS, &options)?.costs[0], 2.602690);
    near(ctc_loss(&[0.; 6], Some(&mut gradients), Some(&[3.]), &BASICS, &options)?.costs[0], 3f64.ln());
    near(gradients[1], -1.);
    let pruned = Batch { band_width: 2, band_starts: Some(&[0, 0]), ..BASICS };
    near(transducer_loss(&[0f64; 12], None, None, &pruned, &options)?.costs[0], 2.602690);
    let joiner = Joiner {
        encoder: &[0.; 2],
        predictor: &[0.; 2],
        weight: &[0.; 3],
        width: 1,
        bias: Some(&[0.; 3]),
        ..Default::default()
    };
    let wanted = JoinerGradients { bias: Some(&mut bias), ..Default::default() };
    near(joint_loss(&joiner, Some(wanted), None, &BASICS, &options)?.costs[0], 2.602690);
    near(bias[0], -1.);
    // Two paths of three arcs, and one of two that ends with the long blank.
    let multi = Options { lattice: Lattice::MultiBlank, blank: 3, durations: vec![2], ..Default::default() };
    let batch = Batch { shape: Shape { classes: 4, ..SHAPE }, ..BASICS };
    near(transducer_loss(&[0f32; 16], None, None, &batch, &multi)?.costs[0], (64f64 / 6.).ln());
    let tdt = Options { lattice: Lattice::Tdt, durations: vec![0, 1, 2], sigma: 0.05, ..options };
    let batch = Batch { shape: Shape { max_frames: 3, classes: 7, ..SHAPE }, input_lengths: &[3], ..BASICS };
    near(transducer_loss(&[0f32; 42], None, None, &batch, &tdt)?.costs[0], 4.155739);
    Ok(())
}

#[test]
fn joiners_of_the_duration_lattices() -> Result<()> {
    // Enough classes for the bound. Every hidden unit is 0, so each cell's logits are the bias.
    let bias: Vec<f32> = (0..100).map(|class| (class % 7) as f32 / 4.).collect();
    let (encoder, predictor, weight) = (&[0.; 2], &[0.; 2], &[1.; 100]);
    let joiner = Joiner { encoder, predictor, weight, bias: Some(&bias), width: 1, ..Default::default() };
    let batch = Batch { shape: Shape { classes: 100, ..SHAPE }, ..BASICS };
    for (lattice, durations) in [(Lattice::Tdt, vec![0, 1, 2]), (Lattice::MultiBlank, vec![2])] {
        let options = Options { lattice, durations, blank: 9, sigma: 0.05, ..Default::default() };
        let unfused = transducer_loss(&bias.repeat(4), None, None, &batch, &options)?.costs[0].into();
        near(joint_loss(&joiner, None, None, &batch, &options)?.costs[0], unfused);
        near(joint_loss_every_row(&joiner, None, None, &batch, &options)?.costs[0], unfused);
    }
    Ok(())
}

#[test]
fn every_activation() -> Result<()> {
    // The one hidden unit is activation(-1) in every cell.
    let weight = [1., -2., 3.];
    let joiner =
        Joiner { encoder: &[-1.; 2], predictor: &[0.; 2], weight: &weight, width: 1, ..Default::default() };
    let options = Options::default();
    for (activation, hidden) in [
        (Activation::Tanh.into(), (-1f64).tanh()),
        (Activation::Relu.into(), 0.),
        (Activation::Identity.into(), -1.),
        (AnyActivation::Sigmoid, 1. / (1. + 1f64.exp())),
        (AnyActivation::Gelu, -0.158655254),
        (AnyActivation::LeakyRelu, -0.01),
    ] {
        let logits = weight.map(|weight| weight * hidden).repeat(4);
        let unfused = transducer_loss(&logits, None, None, &BASICS, &options)?.costs[0];
        let settings = JoinerSettings::default().activation(activation);
        near(joint_loss_with(&joiner, settings, None, None, &BASICS, &options)?.costs[0], unfused);
    }
    let relu = Joiner { activation: Activation::Relu, ..joiner };
    near(joint_loss(&relu, None, None, &BASICS, &options)?.costs[0], 2.602690);
    Ok(())
}

#[test]
fn decoding_and_alignment() -> Result<()> {
    let (options, logits) = (Options::default(), [0.1, 0.4, 0.5, 1., 0., 0.].map(f64::ln));
    assert_eq!(greedy_search(&logits, &[2], SHAPE, &options)?[0].hypotheses[0].tokens, [2]);
    let hotwords = Hotwords::new(&[(&[1], 3.)])?;
    let search = Search { beam_width: 4, nbest: 2, hotwords: Some(&hotwords), ..Default::default() };
    let offline = beam_search(&logits, &[2], SHAPE, &search, &options)?.remove(0);
    near(offline.hypotheses[0].score, 3. + 0.4f64.ln());
    let mut stream = Stream::new(3, &search, &options)?;
    assert!(stream.feed(&logits[..4]).is_err());
    logits.chunks(3).try_for_each(|frame| stream.feed(frame))?;
    stream.finish()?;
    assert_eq!(stream.read()?, offline);
    assert_eq!(ctc_align(&logits, &BASICS, &options)?.paths, [1, 0]);
    assert_eq!(transducer_align(&[0f32; 12], &BASICS, &options)?.label_frames, [0]);
    Ok(())
}

#[test]
fn bad_input_is_an_error() {
    let (options, logits) = (Options::default(), [0f32; 12]);
    let huge = Shape { max_frames: 1 << 29, classes: 1 << 29, ..SHAPE };
    for (batch, word) in [
        (Batch { labels: &[], ..BASICS }, "labels"),
        (Batch { labels: &[77], ..BASICS }, "77"),
        (Batch { input_lengths: &[], ..BASICS }, "input_lengths"),
        (Batch { band_width: 3, ..BASICS }, "logits"),
        (Batch { shape: huge, band_width: 1 << 29, ..BASICS }, "overflows"),
    ] {
        assert!(transducer_loss(&logits, None, None, &batch, &options).unwrap_err().message.contains(word));
    }
    assert!(transducer_loss(&logits, Some(&mut [0.; 11]), None, &BASICS, &options).is_err());
}
