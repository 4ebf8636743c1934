//! Text on its way to and from the library.
use std::os::raw::c_char;

/// A list of strings as `rnnt_text.h` takes it.
pub(crate) struct Strings {
    bytes: String,
    offsets: Vec<i64>,
}

impl Strings {
    pub fn new(strings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut bytes, mut offsets) = (String::new(), vec![0]);
        for string in strings {
            bytes += string.as_ref();
            offsets.push(bytes.len() as i64);
        }
        Self { bytes, offsets }
    }

    pub fn bytes(&self) -> *const c_char {
        self.bytes.as_ptr().cast()
    }

    pub fn offsets(&self) -> *const i64 {
        self.offsets.as_ptr()
    }

    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }
}

/// Byte tokens can leave a character unfinished, which becomes U+FFFD.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
