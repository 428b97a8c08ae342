//! Bytes that are written once and read many times: in memory while they are few, then in a temporary file.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Arc, Mutex},
};

use sha2::{Digest, Sha256};
use tempfile::SpooledTempFile;

/// Above what a manifest or a ConfigMap can hold, so that the operator needs no disk.
const IN_MEMORY: usize = 16 << 20;

/// Clones share the bytes, and each reads from a position of its own.
#[derive(Clone, Debug)]
pub struct Spool {
    file: Arc<Mutex<SpooledTempFile>>,
    position: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self { file: Arc::new(Mutex::new(SpooledTempFile::new(IN_MEMORY))), position: 0 }
    }
}

impl Spool {
    pub fn at(&self, position: u64) -> Self {
        Self { file: self.file.clone(), position }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Writes all of `content`, and gives its SHA-256 and size.
    pub fn copy(&mut self, mut content: impl Read) -> io::Result<(String, u64)> {
        let (start, mut digest, mut buffer) = (self.position, Sha256::new(), vec![0; 64 << 10]);
        while let length @ 1.. = content.read(&mut buffer)? {
            digest.update(&buffer[..length]);
            self.write_all(&buffer[..length])?;
        }
        Ok((hex::encode(digest.finalize()), self.position - start))
    }

    fn advance(&mut self, transfer: impl FnOnce(&mut SpooledTempFile) -> io::Result<usize>) -> io::Result<usize> {
        let mut file = self.file.lock().expect("nothing panics while it is held");
        let length = file
            .seek(SeekFrom::Start(self.position))
            .and_then(|_| transfer(&mut file))
            .map_err(|error| io::Error::other(format!("cannot use a temporary file ({error}); make room in TMPDIR")))?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.advance(|file| file.read(buffer))
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.advance(|file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
