//! Holds `sys` to the installed headers: it must declare all that they do, and the C compiler must agree
//! with each layout, value and signature.
mod headers;

use headers::{between, Headers};
use librnnt::sys::*;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::{size_of_val, zeroed};

const SYS: &str = concat!(
    include_str!("../src/sys/align.rs"),
    include_str!("../src/sys/base.rs"),
    include_str!("../src/sys/cues.rs"),
    include_str!("../src/sys/decode.rs"),
    include_str!("../src/sys/ngram.rs"),
    include_str!("../src/sys/text.rs"),
    include_str!("../src/sys/transducer.rs")
);

#[derive(Default)]
struct Mirrors {
    fields: BTreeMap<&'static str, Vec<&'static str>>,
    sizes: BTreeMap<&'static str, usize>,
    checks: Vec<String>,
}

// `extended` is a mirror of the C struct `name`, whose field `first` is the mirror that was released before it.
macro_rules! layout {
    ($mirrors:ident, $name:ident, $($field:ident),+) => {
        let value: $name = unsafe { zeroed() };
        // Does not compile unless every field is listed.
        let $name { $($field: _),+ } = value;
        layout!(@fields $mirrors, $name, value, $($field),+);
    };
    ($mirrors:ident, $extended:ident extends $name:ident, $($field:ident),+) => {
        let value: $extended = unsafe { zeroed() };
        let $extended { first: _, $($field: _),+ } = value;
        layout!(@fields $mirrors, $name, value, $($field),+);
    };
    (@fields $mirrors:ident, $name:ident, $value:ident, $($field:ident),+) => {
        let name = stringify!($name);
        $mirrors.fields.entry(name).or_default().extend([$(stringify!($field)),+]);
        $mirrors.sizes.insert(name, size_of_val(&$value));
        $(
            let field = stringify!($field);
            let offset = &$value.$field as *const _ as usize - &$value as *const _ as usize;
            let size = size_of_val(&$value.$field);
            $mirrors.checks.push(format!("offsetof({name}, {field}) == {offset}"));
            $mirrors.checks.push(format!("sizeof((({name}*)0)->{field}) == {size}"));
        )+
    };
}

#[test]
fn structs_match_the_header() {
    let mut mirrors = Mirrors::default();
    layout!(
        mirrors,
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
        mirrors,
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
    layout!(mirrors, rnnt_joiner, struct_size, activation, width, dropout);
    layout!(mirrors, rnnt_joiner_1_1 extends rnnt_joiner, every_row, allow_tf32);
    layout!(
        mirrors,
        rnnt_capabilities,
        struct_size,
        kernels,
        kernels_name,
        threads,
        has_openmp,
        cuda_version,
        gpu_count
    );
    layout!(mirrors, rnnt_language_model, struct_size, state_bytes, max_score, start, advance, finish);
    layout!(mirrors, rnnt_search, struct_size, beam_width, nbest, max_classes, class_margin, score_margin);
    layout!(mirrors, rnnt_ngram_info, struct_size, order, words, entries, word_bytes);
    layout!(
        mirrors,
        rnnt_text_scoring,
        struct_size,
        closed,
        model_weight,
        word_bonus,
        unknown_word_score,
        unknown_byte_score,
        within_sentence,
        reserved
    );
    layout!(
        mirrors,
        rnnt_transcript_info,
        struct_size,
        tokens,
        words,
        text_bytes,
        score,
        acoustic_score,
        language_model_score,
        hotword_score
    );
    layout!(mirrors, rnnt_predictor, struct_size, state_bytes, advance);
    layout!(mirrors, rnnt_transducer_design, struct_size, activation, starts_from_zeros, weight_bits);
    layout!(mirrors, rnnt_transducer_info, struct_size, tokens, encoder_width, predictor_width, bytes);
    layout!(mirrors, rnnt_segment_scoring, struct_size, space, filler_penalty, skip_penalty);
    let headers = Headers::installed();
    assert_eq!(mirrors.fields, headers.struct_fields());
    mirrors.checks.extend(mirrors.sizes.iter().map(|(name, size)| format!("sizeof({name}) == {size}")));
    headers.assert_all(&mirrors.checks);
}

#[test]
fn every_struct_and_handle_is_declared() {
    let mirrored: BTreeSet<_> =
        between(SYS, "pub struct ", " ").map(|name| name.trim_end_matches("_1_1")).collect();
    assert_eq!(mirrored, Headers::installed().struct_names());
}

#[test]
fn constants_match_the_header() {
    let values: BTreeMap<_, _> =
        between(SYS, "pub const ", ";").map(|constant| constant.split_once(": i32 = ").unwrap()).collect();
    let headers = Headers::installed();
    assert_eq!(values.keys().copied().collect::<BTreeSet<_>>(), headers.constant_names());
    headers.assert_all(&values.iter().map(|(name, value)| format!("{name} == {value}")).collect::<Vec<_>>());
}

#[test]
fn functions_match_the_header() {
    let mut mirrored = BTreeSet::new();
    let mut checks = Vec::new();
    for function in between(SYS, "pub fn ", ";") {
        let (name, signature) = function.split_once('(').unwrap();
        let (parameters, result) = signature.split_once(')').unwrap();
        let types: Vec<_> = parameters
            .split(',')
            .filter_map(|parameter| parameter.split_once(':'))
            .map(|(_, rust_type)| c_type(rust_type))
            .collect();
        // In C an empty list would match any parameters.
        let parameters = if types.is_empty() { "void".to_string() } else { types.join(", ") };
        let result = c_type(result.strip_prefix(" -> ").unwrap_or("c_void"));
        checks.push(format!("__builtin_types_compatible_p(__typeof__({name}), {result}({parameters}))"));
        mirrored.insert(name);
    }
    let headers = Headers::installed();
    assert_eq!(mirrored, headers.function_names());
    headers.assert_all(&checks);
}

fn c_type(rust_type: &str) -> String {
    match rust_type.trim().split_once(' ') {
        Some(("*const", pointee)) => format!("{} const*", c_type(pointee)),
        Some(("*mut", pointee)) => format!("{}*", c_type(pointee)),
        _ => match rust_type.trim() {
            "i32" => "int32_t",
            "i64" => "int64_t",
            "u32" => "uint32_t",
            "usize" => "size_t",
            "f32" => "float",
            "f64" => "double",
            "c_char" => "char",
            "c_void" => "void",
            same_in_c => same_in_c,
        }
        .to_string(),
    }
}
