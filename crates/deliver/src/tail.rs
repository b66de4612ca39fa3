//! Reads the rows that a host appends to its record.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

pub(crate) struct Tail {
    path: PathBuf,
    offset: u64,
}

impl Tail {
    /// Starts `backlog` bytes before the end, so the first row may be a fragment.
    pub(crate) fn new(path: PathBuf, backlog: u64) -> Self {
        let size = path.metadata().map_or(0, |metadata| metadata.len());
        Self { path, offset: size.saturating_sub(backlog) }
    }

    /// Visits each complete row that is new. A record that cannot be read has none.
    pub(crate) fn read(&mut self, mut visit: impl FnMut(&str)) {
        let _ = self.try_read(&mut visit);
    }

    fn try_read(&mut self, visit: &mut dyn FnMut(&str)) -> io::Result<()> {
        if self.path.metadata()?.len() <= self.offset {
            return Ok(());
        }
        let mut reader = BufReader::new(heeler_state::open_file(&self.path)?);
        reader.seek(SeekFrom::Start(self.offset))?;
        let mut row = Vec::new();
        while reader.read_until(b'\n', &mut row)? > 0 && row.ends_with(b"\n") {
            self.offset += row.len() as u64;
            visit(&String::from_utf8_lossy(&row));
            row.clear();
        }
        Ok(())
    }
}
