//! The file, which can be read any number of times: unzipped, decoded and with a progress bar.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::options::Options;

const BUFFER_BYTES: usize = 64 << 10;
const BAR: &str = "{msg:9} {wide_bar} {bytes}/{total_bytes}, {eta} left";

pub(crate) type Reader = Box<dyn BufRead + Send>;

#[derive(Clone)]
pub(crate) struct InputFile {
    pub(crate) name: String,
    file: Arc<File>,
    is_zipped: bool,
    /// `None` passes the bytes on as they are.
    pub(crate) decoded_from: Option<&'static Encoding>,
}

impl InputFile {
    pub(crate) fn open(options: &Options) -> Result<Self> {
        let (name, file) = match options.reads_standard_input() {
            true => ("standard input".into(), copy_of(io::stdin())?),
            false => (options.file.display().to_string(), File::open(&options.file)?),
        };
        ensure!(!file.metadata()?.is_dir(), "it is a folder");
        let file = if file.metadata()?.is_file() { file } else { copy_of(file)? };
        let mut source = Self { name, file: file.into(), is_zipped: false, decoded_from: None };
        source.is_zipped = source.start(2)?.starts_with(b"\x1f\x8b");
        let start = source.start(8)?;
        let encoding = Encoding::for_bom(&start).map(|(marked, _)| marked).or(options.encoding);
        match start[..] {
            [] => bail!("the file is empty"),
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                bail!("it is a spreadsheet or a zip archive. Save the sheet as CSV, or unpack it")
            }
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
                bail!("it is in UTF-32. Save it as UTF-8")
            }
            [_, 0, _, 0, ..] | [0, _, 0, ..] if encoding.is_none() => {
                bail!("it looks like UTF-16. Say so with --encoding utf-16le or utf-16be")
            }
            _ => source.decoded_from = encoding.filter(|encoding| *encoding != UTF_8),
        }
        Ok(source)
    }

    pub(crate) fn is_named_as_dump(&self) -> bool {
        self.name.to_lowercase().trim_end_matches(".gz").ends_with(".sql")
    }

    /// From the start, with a bar that says what for. The reader before must be done.
    pub(crate) fn read(&self, purpose: Option<&'static str>) -> Result<Reader> {
        let bar = match purpose {
            Some(purpose) => ProgressBar::new(self.file.metadata()?.len())
                .with_style(ProgressStyle::with_template(BAR)?)
                .with_message(purpose)
                .with_finish(ProgressFinish::AndClear),
            None => ProgressBar::hidden(),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.decoded_from).utf8_passthru(true).strip_bom(true);
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, decoder.build(self.bytes(&bar)?))))
    }

    fn bytes(&self, bar: &ProgressBar) -> io::Result<Box<dyn Read + Send>> {
        self.file.clone().rewind()?;
        let file = bar.wrap_read(self.file.clone());
        Ok(if self.is_zipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
    }

    fn start(&self, count: u64) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.bytes(&ProgressBar::hidden())?.take(count).read_to_end(&mut start).map(|_| start)
    }
}

/// A pipe can be read only once.
fn copy_of(mut pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file).map(|_| file)
}

/// Bytes with the number of their line, whichever of LF, CRLF and CR ends it.
pub(crate) struct Scanner<R> {
    reader: R,
    pub(crate) line: u64,
}

impl<R: BufRead> Scanner<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { reader, line: 1 }
    }

    pub(crate) fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.reader.fill_buf()?.first().copied())
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<u8>> {
        let byte = self.peek()?;
        self.reader.consume(byte.is_some().into());
        if byte == Some(b'\n') || byte == Some(b'\r') && self.peek()? != Some(b'\n') {
            self.line += 1;
        }
        Ok(byte)
    }

    pub(crate) fn eat(&mut self, byte: u8) -> io::Result<bool> {
        Ok(self.peek()? == Some(byte) && self.next()?.is_some())
    }

    /// Appends what comes before the next line end or byte that `stops`. It may stop early.
    pub(crate) fn copy_until(
        &mut self,
        stops: impl Fn(u8) -> bool,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let ahead = self.reader.fill_buf()?;
        let count = ahead.iter().position(|&byte| stops(byte) || matches!(byte, b'\r' | b'\n'));
        let count = count.unwrap_or(ahead.len());
        out.extend_from_slice(&ahead[..count]);
        self.reader.consume(count);
        Ok(())
    }

    /// The rest of the line, with its end. Empty at the end of the file.
    pub(crate) fn rest_of_line(&mut self) -> io::Result<Vec<u8>> {
        let line = self.line;
        let mut text = Vec::new();
        while self.line == line
            && let Some(byte) = self.next()?
        {
            text.push(byte);
        }
        Ok(text)
    }
}
