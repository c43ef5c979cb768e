//! Walks an interrupted thread's stack with the unwind tables, so frame pointers are not needed.
#![allow(unsafe_code)]

use std::sync::Mutex;

use framehop::{CacheNative, MustNotAllocateDuringUnwind, Unwinder as _};
use framehop::{UnwindRegsNative, UnwinderNative};

use super::buffer::MAX_DEPTH;
use super::images::{Module, Section};
use super::stack::{PageCopy, StackReader};

/// Several times what an unoptimized build needs. Pages that are not used are never touched.
const SPARE_STACK_BYTES: usize = 256 * 1024;

/// What one walk needs. A few are shared by all threads, of which there may be thousands.
struct Workspace {
    cache: CacheNative<MustNotAllocateDuringUnwind>,
    page: Box<PageCopy>,
    /// Reading the tables takes more stack than the interrupted thread may have left.
    spare_stack: Vec<u128>,
}

pub(super) struct Unwinder {
    tables: UnwinderNative<Section, MustNotAllocateDuringUnwind>,
    /// Only ever tried, never waited for.
    workspaces: Vec<Mutex<Workspace>>,
}

impl Unwinder {
    pub(super) fn new(modules: Vec<Module>, concurrency: usize) -> Unwinder {
        let mut tables = UnwinderNative::new();
        modules.into_iter().for_each(|module| tables.add_module(module));
        let workspace = |_| {
            Mutex::new(Workspace {
                cache: CacheNative::new_in(),
                page: Box::default(),
                spare_stack: Vec::with_capacity(SPARE_STACK_BYTES / size_of::<u128>()),
            })
        };
        Unwinder { tables, workspaces: (0..concurrency).map(workspace).collect() }
    }

    /// Pushes at most [`MAX_DEPTH`] code addresses, innermost first, the last of them zero if the
    /// thread's start was not reached.
    pub(super) fn unwind(&self, context: &libc::mcontext_t, addresses: &mut Vec<u64>) {
        let (pc, registers) = self.registers(context);
        let Some(mut workspace) = self.workspaces.iter().find_map(|each| each.try_lock().ok())
        else {
            return addresses.extend([pc, 0]);
        };
        let Workspace { cache, page, spare_stack } = &mut *workspace;
        let walk = || {
            let mut stack = StackReader::new(registers.sp(), page);
            let mut read = |address| stack.read(address).ok_or(());
            let mut frames = self.tables.iter_frames(pc, registers, cache, &mut read);
            loop {
                match frames.next() {
                    Ok(None) => break,
                    Ok(Some(frame)) if addresses.len() < MAX_DEPTH - 1 => {
                        addresses.push(frame.address_for_lookup());
                    }
                    _ => break addresses.push(0),
                }
            }
        };
        // SAFETY: the spare stack is ours alone, 16-byte aligned and of this size, and `walk` does
        // not unwind.
        unsafe { psm::on_stack(spare_stack.as_mut_ptr().cast(), SPARE_STACK_BYTES, walk) }
    }

    #[cfg(target_arch = "x86_64")]
    fn registers(&self, context: &libc::mcontext_t) -> (u64, UnwindRegsNative) {
        let [pc, sp, bp] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
            .map(|at| context.gregs[at as usize] as u64);
        (pc, UnwindRegsNative::new(pc, sp, bp))
    }

    #[cfg(target_arch = "aarch64")]
    fn registers(&self, context: &libc::mcontext_t) -> (u64, UnwindRegsNative) {
        let last_address = self.tables.max_known_code_address();
        let mask = framehop::aarch64::PtrAuthMask::from_max_known_address(last_address);
        let lr = context.regs[30];
        let fp = context.regs[29];
        (context.pc, UnwindRegsNative::new_with_ptr_auth_mask(mask, lr, context.sp, fp))
    }
}
