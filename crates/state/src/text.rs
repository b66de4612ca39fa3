//! Opens and reads files that heeler does not control.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

/// Opens a file to read. `File::open` would wait for ever on a pipe in its place.
pub fn open_file(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// The error says whether it is too large or not UTF-8. `limit` is a whole number of KiB.
pub fn read_text(file: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(2048);
    // The size comes first, because the cut may fall inside a character.
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let (size, unit) =
            if limit < 1 << 20 { (limit >> 10, "KiB") } else { (limit >> 20, "MiB") };
        return Err(io::Error::other(format!("it is larger than the limit of {size} {unit}")));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8, so save it as that"))
}
