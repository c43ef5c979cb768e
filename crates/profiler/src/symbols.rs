//! Turns code addresses into functions, and functions into names, with symbol tables alone.
//!
//! Twelve bytes a function stay in memory. Names stay in the files until a profile is written.

use std::ffi::CStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, Object, ObjectSection, ReadCache};

/// The program or a library, as it is loaded.
pub(crate) struct Image {
    pub(crate) path: PathBuf,
    /// What loading added to the addresses in the file.
    pub(crate) bias: u64,
    pub(crate) addresses: Range<u64>,
}

/// A function, or one of the stand-ins below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Function(pub(crate) u32);

impl Function {
    /// The callers of a stack whose start was not reached.
    pub(crate) const TRUNCATED: Function = Function(u32::MAX);
    /// Code in no known image.
    pub(crate) const UNKNOWN: Function = Function(u32::MAX - 1);
    /// Stacks for which a profile had no room.
    pub(crate) const OTHER: Function = Function(u32::MAX - 2);
    /// Samples for which the sampler had no room.
    pub(crate) const LOST: Function = Function(u32::MAX - 3);
}

struct Symbol {
    start: u32,
    size: u32,
    name_offset: u32,
}

struct SymbolTable {
    image: &'static Image,
    /// Stands for the image's code that has no symbol. The symbols' functions follow it.
    first_function: u32,
    symbols: Vec<Symbol>,
    /// The file, kept open in case it is replaced, and where its names start.
    names: Option<(Mutex<File>, u64)>,
}

#[derive(Default)]
pub(crate) struct Symbols {
    tables: Vec<SymbolTable>,
}

impl Symbols {
    pub(crate) fn load(images: &'static [Image]) -> Symbols {
        let mut first_function = 0;
        let table = |image| {
            let mut table = SymbolTable { image, first_function, symbols: Vec::new(), names: None };
            table.read_symbols();
            first_function += 1 + table.symbols.len() as u32;
            table
        };
        Symbols { tables: images.iter().map(table).collect() }
    }

    pub(crate) fn function_at(&self, address: u64) -> Function {
        match self.tables.iter().find(|table| table.image.addresses.contains(&address)) {
            Some(table) => table.function_at(address),
            None if address == 0 => Function::TRUNCATED,
            None => Function::UNKNOWN,
        }
    }

    pub(crate) fn name(&self, function: Function) -> String {
        let table = self.tables.iter().rfind(|table| table.first_function <= function.0);
        match (function, table) {
            (Function::TRUNCATED, _) => "[truncated]".into(),
            (Function::OTHER, _) => "[other stacks]".into(),
            (Function::LOST, _) => "[lost samples]".into(),
            (Function::UNKNOWN, _) | (_, None) => "[unknown]".into(),
            (_, Some(table)) => table.name(function).unwrap_or_else(|| {
                format!("[{}]", table.image.path.file_name().unwrap_or_default().display())
            }),
        }
    }
}

impl SymbolTable {
    /// Leaves the table empty if the image has no readable file, as the kernel's vDSO has not.
    fn read_symbols(&mut self) -> Option<()> {
        let file = File::open(&self.image.path).ok()?;
        let cache = ReadCache::new(file);
        let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
        let (symbols, names) = if elf.elf_symbol_table().is_empty() {
            (elf.elf_dynamic_symbol_table(), ".dynstr")
        } else {
            (elf.elf_symbol_table(), ".strtab")
        };
        let (names_start, _) = elf.section_by_name(names)?.file_range()?;
        let endian = elf.endian();
        let functions = symbols.iter().filter(|symbol| symbol.st_type() == object::elf::STT_FUNC);
        self.symbols.extend(functions.filter_map(|symbol| {
            Some(Symbol {
                start: symbol.st_value(endian).try_into().ok()?,
                size: symbol.st_size(endian).try_into().ok().filter(|&size| size > 0)?,
                name_offset: symbol.st_name(endian),
            })
        }));
        self.symbols.sort_unstable_by_key(|symbol| symbol.start);
        self.symbols.shrink_to_fit();
        self.names = Some((cache.into_inner().into(), names_start));
        Some(())
    }

    fn function_at(&self, address: u64) -> Function {
        let address = address.wrapping_sub(self.image.bias);
        let before = self.symbols.partition_point(|symbol| u64::from(symbol.start) <= address);
        let last = self.symbols[..before].last();
        let is_inside = last.is_some_and(|last| address - u64::from(last.start) < last.size.into());
        Function(self.first_function + if is_inside { before as u32 } else { 0 })
    }

    fn name(&self, function: Function) -> Option<String> {
        let symbol =
            self.symbols.get((function.0 - self.first_function).checked_sub(1)? as usize)?;
        let (file, names_start) = self.names.as_ref()?;
        let start = names_start + u64::from(symbol.name_offset);
        let mut file = crate::lock(file);
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut name = Vec::new();
        BufReader::with_capacity(512, &*file).read_until(0, &mut name).ok()?;
        let name = CStr::from_bytes_with_nul(&name).ok()?.to_string_lossy();
        Some(format!("{:#}", rustc_demangle::demangle(&name)))
    }
}
