//! What the installed C headers declare, and a way to put questions about them to the C compiler.
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The crate leaves out the operator table and feature transforms. Any other header must be mirrored.
const NOT_MIRRORED: [&str; 2] = ["rnnt_features.h", "rnnt_ops.h"];

pub struct Headers {
    paths: Vec<PathBuf>,
    /// Their text, without comments and preprocessor lines.
    code: String,
}

impl Headers {
    pub fn installed() -> Self {
        let found = Command::new("pkg-config").args(["--variable=includedir", "rnnt"]).output().unwrap();
        let folder = String::from_utf8(found.stdout).unwrap();
        let mut headers = Self { paths: Vec::new(), code: String::new() };
        for entry in std::fs::read_dir(folder.trim()).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_name().unwrap().to_string_lossy();
            if name.starts_with("rnnt") && name.ends_with(".h") && !NOT_MIRRORED.contains(&&*name) {
                headers.code += &bare_code(&std::fs::read_to_string(&path).unwrap());
                headers.paths.push(path);
            }
        }
        headers
    }

    /// Opaque handles too.
    pub fn struct_names(&self) -> BTreeSet<&str> {
        between(&self.code, "typedef struct ", " ").collect()
    }

    pub fn struct_fields(&self) -> BTreeMap<&str, Vec<&str>> {
        between(&self.code, "typedef struct ", "}")
            .filter_map(|definition| definition.split_once(" {"))
            .filter(|(name, _)| !name.contains(';'))
            .map(|(name, body)| (name, body.split(';').filter_map(field_name).collect()))
            .collect()
    }

    pub fn constant_names(&self) -> BTreeSet<&str> {
        words(&self.code).filter(|word| word.starts_with("RNNT_")).collect()
    }

    pub fn function_names(&self) -> BTreeSet<&str> {
        self.code
            .split(';')
            .filter_map(|declaration| declaration.split_once('('))
            .filter(|(_, rest)| !rest.starts_with('*')) // a field that points to a function
            .filter_map(|(start, _)| words(start).last())
            .collect()
    }

    /// Panics unless each constant expression of C is true.
    pub fn assert_all(&self, checks: &[String]) {
        let mut compiler =
            Command::new("cc").args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).spawn().unwrap();
        let mut source = compiler.stdin.take().unwrap();
        for path in &self.paths {
            writeln!(source, "#include \"{}\"", path.display()).unwrap();
        }
        for check in checks {
            writeln!(source, "_Static_assert({check}, {check:?});").unwrap();
        }
        drop(source);
        assert!(compiler.wait().unwrap().success());
    }
}

/// The text after each `start`, up to the next `end`, or the next `start` if that comes first.
pub fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn bare_code(header: &str) -> String {
    let uncommented: String = header.split("*/").filter_map(|piece| piece.split("/*").next()).collect();
    uncommented.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect()
}

/// Of `type name`, `type name[size]` or `type (*name)(parameters)`.
fn field_name(declaration: &str) -> Option<&str> {
    words(declaration.split(['[', ')']).next()?).last()
}
