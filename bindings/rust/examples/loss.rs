use librnnt::{transducer_loss, Batch, Options, Shape};

fn main() -> librnnt::Result<()> {
    let shape = Shape { batch: 1, max_frames: 2, max_labels: 1, classes: 3 };
    let batch = Batch { shape, labels: &[1], input_lengths: &[2], label_lengths: &[1], ..Default::default() };
    let (logits, mut gradients) = ([0f32; 12], [0f32; 12]);
    let loss = transducer_loss(&logits, Some(&mut gradients), None, &batch, &Options::default())?;
    println!("cost {:.5}", loss.costs[0]);
    Ok(())
}
