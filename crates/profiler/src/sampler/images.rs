//! Finds the program and its libraries in memory, and their unwind tables.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use framehop::ExplicitModuleSectionInfo;

use crate::symbols::Image;

pub(super) type Section = Cow<'static, [u8]>;
pub(super) type Module = framehop::Module<Section>;

/// Version 1 of `.eh_frame_hdr`, pointing to `.eh_frame` by a 32-bit offset, as all linkers write it.
const INDEX_PREFIX: [u8; 2] = [1, 0x1b];

pub(super) fn loaded() -> Vec<(Image, Module)> {
    extern "C" fn visit(info: *mut libc::dl_phdr_info, _size: usize, found: *mut c_void) -> c_int {
        // SAFETY: `found` is the vector below, and the loader keeps `info`'s image mapped meanwhile.
        unsafe { (*found.cast::<Vec<(Image, Module)>>()).extend(describe(&*info)) };
        0
    }
    let mut found: Vec<(Image, Module)> = Vec::new();
    // SAFETY: `visit` gets the vector that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// # Safety
/// `info` must come from the loader, and its image must stay mapped during the call.
unsafe fn describe(info: &libc::dl_phdr_info) -> Option<(Image, Module)> {
    // SAFETY: the loader gives this many headers, and a terminated name.
    let (headers, name) = unsafe {
        let name = if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) };
        (slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()), name)
    };
    let bias = info.dlpi_addr;
    let is_program = name.is_empty();
    let segments = |kind| {
        let of_kind = headers.iter().filter(move |header| header.p_type == kind);
        of_kind.map(|header| header.p_vaddr..header.p_vaddr + header.p_memsz)
    };
    let bytes = |range: &Range<u64>| {
        let start = bias.wrapping_add(range.start);
        let length = range.end - range.start;
        // SAFETY: the range lies in a loaded segment. Only the program's own are kept borrowed:
        // a library may be unloaded.
        let bytes = unsafe { slice::from_raw_parts(start as *const u8, length as usize) };
        if is_program { Cow::Borrowed(bytes) } else { Cow::Owned(bytes.to_vec()) }
    };
    let unwind_tables = || {
        let index_range = segments(libc::PT_GNU_EH_FRAME).next()?;
        let index: Section = bytes(&index_range);
        let offset = index.get(4..8).filter(|_| index.starts_with(&INDEX_PREFIX))?;
        let offset = i32::from_ne_bytes(offset.try_into().ok()?);
        let start = (index_range.start + 4).checked_add_signed(offset.into())?;
        // Nothing in memory gives the table's length, but the index points only inside it.
        let table_range = start..segments(libc::PT_LOAD).find(|load| load.contains(&start))?.end;
        Some(ExplicitModuleSectionInfo {
            eh_frame: Some(bytes(&table_range)),
            eh_frame_svma: Some(table_range),
            eh_frame_hdr: Some(index),
            eh_frame_hdr_svma: Some(index_range),
            ..Default::default()
        })
    };

    let first = segments(libc::PT_LOAD).next()?;
    let last = segments(libc::PT_LOAD).next_back()?;
    let addresses = bias.wrapping_add(first.start)..bias.wrapping_add(last.end);
    // This name still opens the running program after its file has been replaced.
    let path = if is_program { c"/proc/self/exe" } else { name };
    let path = PathBuf::from(OsStr::from_bytes(path.to_bytes()));
    let tables = unwind_tables().unwrap_or_default();
    let module = Module::new(String::new(), addresses.clone(), bias, tables);
    Some((Image { path, bias, addresses }, module))
}
