//! Has the C compiler check each struct's size, and each field's offset and size, against the header.
use librnnt::sys::*;
use std::io::Write;
use std::mem::{size_of, size_of_val, zeroed};
use std::process::{Command, Stdio};

macro_rules! layout {
    ($checks:ident, $name:ident, $($field:ident),+) => {
        let value: $name = unsafe { zeroed() };
        let name = stringify!($name);
        $checks.push(format!("sizeof({name}) == {}", size_of::<$name>()));
        $(
            let field = stringify!($field);
            let offset = &value.$field as *const _ as usize - &value as *const _ as usize;
            $checks.push(format!("offsetof({name}, {field}) == {offset}"));
            $checks.push(format!("sizeof((({name}*)0)->{field}) == {}", size_of_val(&value.$field)));
        )+
    };
}

#[test]
fn structs_match_the_header() {
    let mut checks = Vec::new();
    layout!(
        checks,
        rnnt_options,
        struct_size,
        loc,
        stream,
        blank,
        num_threads,
        input_kind,
        gradient_mode,
        zero_infinity,
        max_kernels,
        clamp,
        occupancy_floor,
        fastemit_lambda,
        delay_penalty,
        lattice,
        duration_count,
        durations,
        sigma
    );
    layout!(
        checks,
        rnnt_shape,
        struct_size,
        dtype,
        batch,
        max_frames,
        max_labels,
        classes,
        strides,
        gradient_strides,
        total_rows,
        total_labels,
        band_width
    );
    layout!(checks, rnnt_joiner, struct_size, activation, width, dropout);
    layout!(
        checks,
        rnnt_capabilities,
        struct_size,
        kernels,
        kernels_name,
        threads,
        has_openmp,
        cuda_version,
        gpu_count
    );
    layout!(checks, rnnt_language_model, struct_size, state_bytes, max_score, start, advance, finish);
    layout!(checks, rnnt_search, struct_size, beam_width, nbest, max_classes, class_margin, score_margin);
    let flags = Command::new("pkg-config").args(["--cflags", "rnnt"]).output().unwrap().stdout;
    let mut compiler = Command::new("cc")
        .args(String::from_utf8(flags).unwrap().split_whitespace())
        .args(["-fsyntax-only", "-xc", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut source = compiler.stdin.take().unwrap();
    writeln!(source, "#include <rnnt_decode.h>").unwrap();
    for check in checks {
        writeln!(source, "_Static_assert({check}, {check:?});").unwrap();
    }
    drop(source);
    assert!(compiler.wait().unwrap().success());
}
